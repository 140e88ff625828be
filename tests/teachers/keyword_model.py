"""A stand-in for a language model, which knows a few words. Give `by_keywords` to a mock as its `answer`."""

import re

WORDS = {
    "food": r"soup|pizza|pasta|chicken|dish|crust|broth|food",
    "service": r"waiter|waitress|service|server|staff",
    "parking": r"parking",
    "noise": r"loud|nois",
}
DESCRIPTIONS = {"food": "What is served", "service": "The staff", "parking": "Cars", "noise": "Loudness"}
PROPOSED = ["food", "service"]
NEGATIVE = r"rude|terrible|cold|loud|nois|slow|awful|bland|please|no parking"


def prompt(request):
    return [message["content"] for message in request["messages"]]


def kind(request):
    system = prompt(request)[0]
    words = {"read": "You code", "list": "You write the codebook", "name": "You name", "sum": "You brief"}
    return next(name for name, opening in words.items() if system.startswith(opening))


def reviews_in(request):
    """For each review, with the two checks, its lines by their numbers."""
    blocks = prompt(request)[1].split("\n\n")
    return [{int(n): line for n, line in re.findall(r"(?m)^(\d+) (.*)", block)} for block in blocks]


def texts_in(requests):
    """The reviews that these requests asked to have read."""
    batches = [reviews_in(request)[1:-1] for request in requests if kind(request) == "read"]
    return [" ".join(lines.values()) for batch in batches for lines in batch]


def codes_in(request):
    """By the names in `WORDS`, which an aspect keeps while it keeps its description."""
    listed = re.findall(r"(?m)^([A-Z]+) ([^:\n]+)(?:: (.*))?$", prompt(request)[0].split("\n\n")[1])
    known = {line: name for name, line in DESCRIPTIONS.items()}
    return {known.get(line, name): code for code, name, line in listed}


def subject(line):
    return next((name for name, words in WORDS.items() if re.search(words, line.lower())), None)


def labels(request, choose=subject):
    codes, entries = codes_in(request), []
    for lines in reviews_in(request):
        said = []
        for number, line in lines.items():
            aspect = choose(line) or ("general" if re.search("wonderful|terrible|awful", line) else None)
            sign = "-" if re.search(NEGATIVE, line.lower()) else "+"
            if aspect:
                code = codes.get(aspect) or codes["other complaints"]
                said.append(f"{number}{code}{sign}{'!' * ('please' in line)}")
        entries += said or [f"{min(lines)}."]
    return {"labels": ",".join(entries)}


def listed(names):
    return {"aspects": [{"name": name, "description": DESCRIPTIONS[name]} for name in names]}


def by_keywords(request):
    system, user = prompt(request)
    if kind(request) == "read":
        return labels(request)
    if kind(request) == "list":
        found = [subject(line) for line in user.partition("Remarks:")[2].splitlines()]
        return listed(
            [name for name in WORDS if found.count(name) >= 3] if "fit nothing" in system else PROPOSED
        )
    if kind(request) == "name":
        groups = re.findall(r"(?m)^(\d+) (.*)", user)
        return {
            "groups": [{"number": int(n), "name": f"named {h[-30:]}", "same_as": None} for n, h in groups]
        }
    firsts = re.findall(r"problem:\n(\d+) (.*)", user)
    return {"sentences": [{"text": "Guests find fault with it.", "complaints": [int(n)]} for n, _ in firsts]}
