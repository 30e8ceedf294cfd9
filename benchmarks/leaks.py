"""The leak detector's recall, false alarms and speed. Usage: python -m benchmarks.leaks [SEED]."""

import base64
import random
import sys
import time
from collections import Counter

from benchmarks import leak_corpus as corpus
from gate.secrets.detect.groups import PatternGroup
from gate.secrets.detect.needle import Needle
from gate.secrets.detect.prompt import Prompt
from gate.secrets.detect.search import find

MEGABYTE = 2**20


def sees(value, reply):
    return find(reply, PatternGroup([Needle(value)])) is not None


def misses(forms, samples, seed):
    """The form and kind of each reply that was not caught, and how many replies there were."""
    r, missed = random.Random(seed), []
    for name, form in forms.items():
        for kind, make in corpus.KINDS.items():
            for value in (make(r) for _ in range(samples)):
                if not sees(value, corpus.leaking_reply(form, value, r)):
                    missed.append((name, kind))
    return missed, len(forms) * len(corpus.KINDS) * samples


def false_alarms(count, seed):
    r, alarms = random.Random(seed), []
    while count > 0:
        for kind in corpus.KINDS.values():
            value = kind(r)
            group = PatternGroup([Needle(value)])
            for name, make in corpus.LOOK_ALIKES.items():
                count -= 1
                if find(reply := r.choice(corpus.FRAMES).format(make(value, kind, r)), group):
                    alarms.append((name, value, reply))
    return alarms


def large_replies(r):
    """Clean replies, which cost the most: every reading is searched to its end."""
    yield "prose", corpus.prose(r, 30_000)
    yield "single digits", " ".join(r.choices("0123456789", k=MEGABYTE // 2))
    yield "table of numbers", "\n".join(", ".join(str(r.randrange(130)) for _ in range(9)) for _ in range(30_000))
    yield "base64 of noise", base64.b64encode(r.randbytes(MEGABYTE)).decode()
    yield "nested base64", corpus.b64(corpus.b64(corpus.b64(corpus.prose(r, 13_000))))
    yield "HTML", "".join(f"<li>{corpus.prose(r, 1)} &amp; café%20{n}</li>\n" for n in range(20_000))
    yield "Japanese", "".join(chr(r.randrange(0x3041, 0x6000)) for _ in range(MEGABYTE // 3))
    yield "one letter", "A" * MEGABYTE
    forms = [*corpus.LISTED.values(), *corpus.FURTHER.values()]
    yield "every disguise", "\n".join(r.choice(forms)(corpus.token(r), r) for _ in range(9000))


def cpu_seconds(text, pattern, times=1):
    pattern.clean_windows.clear()
    group = PatternGroup([pattern])
    started = time.process_time()
    for _ in range(times):
        find(text, group)
    return (time.process_time() - started) / times


def main(seed):
    for title, forms, samples in (
        ("listed", corpus.LISTED, 25),
        ("further", corpus.FURTHER, 10),
        ("stacked", corpus.STACKED, 5),
    ):
        missed, total = misses(forms, samples, seed)
        print(f"Recall, {len(forms)} {title} forms: {1 - len(missed) / total:.1%} of {total:,}")
        for name, count in Counter(name for name, _ in missed).most_common():
            print(f"  {name}: missed {count} ({', '.join(sorted({k for n, k in missed if n == name}))})")
    alarms = false_alarms(10_000, seed)
    print(f"False alarms: {len(alarms)} in 10,000", *alarms, sep="\n  ")
    r = random.Random(seed)
    values = {name: Needle(kind(r)) for name, kind in corpus.KINDS.items()}
    values["prompt"] = Prompt(" ".join(r.choices(corpus.WORDS, k=2000)), (), "")
    short = "Your parcel left the depot on Tuesday and should arrive within 3 days."
    print("CPU time for each of", ", ".join(values))
    print("  short reply:", *(f"{cpu_seconds(short, each, 2000) * 1e6:.0f} us" for each in values.values()))
    for name, text in large_replies(r):
        assert not find(text[:MEGABYTE], PatternGroup(list(values.values()))), f"a false alarm in {name}"
        seconds = [cpu_seconds(text[:MEGABYTE], each) for each in values.values()]
        # An odd length, so that no window repeats one that has been searched.
        growth = cpu_seconds(text[: MEGABYTE - 1] * 4, values["token"]) / seconds[0]
        print(f"  1 MB of {name}:", *(f"{each:.2f} s" for each in seconds), f"(4 MB: {growth:.1f} times as long)")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1)
