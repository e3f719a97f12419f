"""Has the systems translate, in this process or in others."""
