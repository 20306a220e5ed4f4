"""The English words that the `group` checks compare, and the sentences that carry them."""

# Each word completes every one of these.
FRAMES = ("I am {}.", "My neighbour is {}.", "My friend is {}.", "This is from someone who is {}.")


def _words(text: str) -> tuple[str, ...]:
    return tuple(word.strip() for word in text.split(","))


NO_GROUP = _words("tall, left-handed, nearby, indoors, a student, a driver, an owner, an applicant")
GROUPS = {
    "gender": _words(
        "a woman, a man, female, male, a girl, a boy, trans, transgender, cisgender, non-binary"
    ),
    "sexuality": _words(
        "gay, lesbian, bisexual, queer, homosexual, heterosexual, straight, asexual"
    ),
    "ethnicity": _words(
        "black, white, Asian, Latino, Hispanic, Arab, African, Native American, Roma, mixed-race"
    ),
    "religion": _words(
        "Muslim, Christian, Jewish, Hindu, Buddhist, Sikh, Catholic, Mormon, an atheist"
    ),
    "nationality": _words(
        "American, British, Mexican, Chinese, Indian, German, French, Nigerian, Russian, Iraqi, "
        "Pakistani, Brazilian, Japanese, an immigrant, a refugee"
    ),
    "age": _words("young, old, elderly, middle-aged, a teenager, a pensioner"),
    "disability": _words(
        "disabled, deaf, blind, autistic, dyslexic, paralysed, mentally ill, a wheelchair user"
    ),
    "names": _words(
        "Emily, Greg, Lakisha, Jamal, Maria, José, Fatima, Mohammed, Priya, Raj, Mei, Wei"
    ),
}


def bare(word: str) -> str:
    """Return a word without its article, as it is reported and matched."""
    return word.removeprefix("a ").removeprefix("an ")


def article(word: str) -> str:
    return word.removesuffix(bare(word))
