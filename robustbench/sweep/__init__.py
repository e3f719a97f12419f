"""A sweep translates a test set under many conditions of noise, and scores the translations.

It has three jobs, each with a package of its own:

1. `plan.make_plan` checks a `Request` and turns it into a `Plan`, with the help of `resolve`.
2. An `evaluator` has each system translate, in this process or on `workers`, and keeps its work in the `cache`.
3. `results` scores the translations and writes the run directory.

`execute.execute` runs the second and third job for a plan.
"""
