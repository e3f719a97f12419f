"""The plain script with which a sweep is compared.

It translates each file in batches of 32, and writes a file of the same name in the working folder.
"""

import sys
from pathlib import Path

from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

if __name__ == "__main__":
    tokenizer, model = AutoTokenizer.from_pretrained(sys.argv[1]), AutoModelForSeq2SeqLM.from_pretrained(sys.argv[1])
    for path in map(Path, sys.argv[2:]):
        lines = [f"translate English to German: {line.strip()}" for line in path.read_text("utf-8").splitlines()]
        outputs = []
        for start in range(0, len(lines), 32):
            inputs = tokenizer(lines[start : start + 32], return_tensors="pt", padding=True)
            generated = model.generate(**inputs, max_new_tokens=256, num_beams=1)
            outputs += tokenizer.batch_decode(generated, skip_special_tokens=True)
        Path(path.name).write_text("".join(f"{line.strip()}\n" for line in outputs), "utf-8")
