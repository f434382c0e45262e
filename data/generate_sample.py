#!/usr/bin/env python3
"""Generates the sample corpus from a small English-German grammar.

Each English sentence has one translation, but no word-for-word rule gives it: articles and
adjectives agree in case and gender, the verb comes second or last, and its prefix may detach.
"""

import argparse
import random
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

SEED = 1
SPLITS = {"train": 6000, "valid": 200, "test": 200}


class Case(IntEnum):
    NOMINATIVE = 0
    ACCUSATIVE = 1
    DATIVE = 2


class Pair(NamedTuple):
    en: str
    de: str


@dataclass(frozen=True)
class Noun:
    en: str
    gender: str
    de: str


@dataclass(frozen=True)
class Verb:
    en: str  # Third person singular.
    en_plain: str
    de: str  # Third person singular, without the prefix.
    de_plain: str
    prefix: str
    complements: tuple[tuple["Role", Case], ...]


@dataclass(frozen=True)
class Role:
    """The nouns that can fill a place in a sentence, and the adjectives that suit them."""

    nouns: tuple[Noun, ...]
    adjectives: tuple[Pair, ...]


def pairs(text: str) -> tuple[Pair, ...]:
    return tuple(Pair(*item.strip().split("=")) for item in text.split(","))


def role(nouns: str, adjectives: str) -> Role:
    return Role(tuple(Noun(en, *de.split()) for en, de in pairs(nouns)), pairs(adjectives))


def verb(en: str, de: str, *complements: tuple[Role, Case]) -> Verb:
    """Takes the two forms of each language, as in "collects collect" and "ab|holt holen"."""
    en_finite, en_plain = en.split()
    prefix, _, forms = de.rpartition("|")
    de_finite, de_plain = forms.split()
    return Verb(en_finite, en_plain, de_finite, de_plain, prefix, complements)


# By gender, then by case.
DEFINITE = {"m": ("der", "den", "dem"), "f": ("die", "die", "der"), "n": ("das", "das", "dem")}
EIN_ENDING = {"m": ("", "en", "em"), "f": ("e", "e", "er"), "n": ("", "", "em")}
WEAK_ENDING = {"m": ("e", "en", "en"), "f": ("e", "e", "en"), "n": ("e", "e", "en")}
MIXED_ENDING = {"m": ("er", "en", "en"), "f": ("e", "e", "en"), "n": ("es", "es", "en")}

PERSON = role(
    "man=m Mann, teacher=m Lehrer, baker=m Bäcker, doctor=m Arzt, brother=m Bruder,"
    "friend=m Freund, woman=f Frau, sister=f Schwester, aunt=f Tante, mother=f Mutter,"
    "daughter=f Tochter, child=n Kind, girl=n Mädchen",
    "young=jung, old=alt, tired=müd, happy=glücklich, clever=klug, polite=höflich, sad=traurig",
)
ANIMAL = role(
    "dog=m Hund, bird=m Vogel, cat=f Katze, goat=f Ziege, horse=n Pferd, rabbit=n Kaninchen",
    "small=klein, big=groß, black=schwarz, white=weiß, hungry=hungrig, old=alt",
)
THING = role(
    "key=m Schlüssel, coat=m Mantel, ball=m Ball, chair=m Stuhl, lamp=f Lampe, cup=f Tasse,"
    "clock=f Uhr, book=n Buch, bicycle=n Fahrrad, picture=n Bild",
    "new=neu, old=alt, red=rot, blue=blau, green=grün, small=klein, beautiful=schön",
)
CONTAINER = role(
    "suitcase=m Koffer, cupboard=m Schrank, door=f Tür, bottle=f Flasche, window=n Fenster,"
    "parcel=n Paket",
    "big=groß, small=klein, heavy=schwer, green=grün, new=neu",
)
FOOD = role(
    "apple=m Apfel, cake=m Kuchen, pear=f Birne, sausage=f Wurst, roll=n Brötchen, egg=n Ei",
    "fresh=frisch, cold=kalt, small=klein, big=groß",
)
PLACE = role(
    "station=m Bahnhof, tree=m Baum, school=f Schule, church=f Kirche, house=n Haus,hotel=n Hotel",
    "old=alt, big=groß, small=klein, beautiful=schön",
)

ACC, DAT = Case.ACCUSATIVE, Case.DATIVE
VERBS = (
    verb("sleeps sleep", "schläft schlafen"),
    verb("waits wait", "wartet warten"),
    verb("sings sing", "singt singen"),
    verb("arrives arrive", "an|kommt kommen"),
    verb("returns return", "zurück|kommt kommen"),
    verb("sees see", "sieht sehen", (ANIMAL, ACC)),
    verb("feeds feed", "füttert füttern", (ANIMAL, ACC)),
    verb("visits visit", "besucht besuchen", (PERSON, ACC)),
    verb("buys buy", "kauft kaufen", (THING, ACC)),
    verb("finds find", "findet finden", (THING, ACC)),
    verb("eats eat", "isst essen", (FOOD, ACC)),
    verb("calls call", "an|ruft rufen", (PERSON, ACC)),
    verb("invites invite", "ein|lädt laden", (PERSON, ACC)),
    verb("collects collect", "ab|holt holen", (THING, ACC)),
    verb("opens open", "auf|macht machen", (CONTAINER, ACC)),
    verb("closes close", "zu|macht machen", (CONTAINER, ACC)),
    verb("helps help", "hilft helfen", (PERSON, DAT)),
    verb("thanks thank", "dankt danken", (PERSON, DAT)),
    verb("follows follow", "folgt folgen", (ANIMAL, DAT)),
    verb("gives give", "gibt geben", (PERSON, DAT), (FOOD, ACC)),
    verb("shows show", "zeigt zeigen", (PERSON, DAT), (THING, ACC)),
    verb("brings bring", "mit|bringt bringen", (PERSON, DAT), (THING, ACC)),
)
POSSESSIVES = pairs("my=mein, our=unser, his=sein, her=ihr")
PRONOUNS = pairs("he=er, she=sie")
MODALS = pairs("can=kann, must=muss, wants to=will")
PREPOSITIONS = pairs("behind=hinter, in front of=vor, next to=neben")
TIMES = pairs("today=heute, now=jetzt, sometimes=manchmal, on Sundays=sonntags, at night=nachts")
CONJUNCTIONS = pairs("because=weil, although=obwohl, while=während, before=bevor")


def join(*parts: str) -> str:
    return " ".join(part for part in parts if part)


@dataclass(frozen=True)
class Clause:
    subject: Pair
    verb: Verb
    modal: Pair | None
    rest: Pair

    def english(self) -> str:
        verbs = join(self.modal.en, self.verb.en_plain) if self.modal else self.verb.en
        return join(self.subject.en, verbs, self.rest.en)

    def bracket(self) -> tuple[str, str]:
        """The finite verb, and the part that closes a German main clause."""
        if self.modal:
            return self.modal.de, self.verb.prefix + self.verb.de_plain
        return self.verb.de, self.verb.prefix

    def verb_second(self) -> str:
        finite, closing = self.bracket()
        return join(self.subject.de, finite, self.rest.de, closing)

    def verb_first(self) -> str:
        finite, closing = self.bracket()
        return join(finite, self.subject.de, self.rest.de, closing)

    def verb_last(self) -> str:
        finite, closing = self.bracket()
        verbs = join(closing, finite) if self.modal else closing + finite
        return join(self.subject.de, self.rest.de, verbs)


class Grammar:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def noun_phrase(self, role: Role, case: Case) -> Pair:
        noun = self.random.choice(role.nouns)
        adjective = self.random.choice(role.adjectives) if self.chance(0.4) else Pair("", "")
        words = join(adjective.en, noun.en)
        if self.chance(0.5):
            article = Pair("the", DEFINITE[noun.gender][case])
            ending = WEAK_ENDING[noun.gender][case]
        else:
            indefinite = Pair("an" if words[0] in "aeiou" else "a", "ein")
            stem = self.random.choice(POSSESSIVES) if self.chance(0.4) else indefinite
            article = Pair(stem.en, stem.de + EIN_ENDING[noun.gender][case])
            ending = MIXED_ENDING[noun.gender][case]
        inflected = adjective.de + ending if adjective.de else ""
        return Pair(join(article.en, words), join(article.de, inflected, noun.de))

    def clause(self, modal_rate: float, place_rate: float) -> Clause:
        subject = self.noun_phrase(PERSON, Case.NOMINATIVE)
        if self.chance(0.2):
            subject = self.random.choice(PRONOUNS)
        verb = self.random.choice(VERBS)
        rest = [self.noun_phrase(role, case) for role, case in verb.complements]
        if len(rest) < 2 and self.chance(place_rate):
            rest += [self.random.choice(PREPOSITIONS), self.noun_phrase(PLACE, Case.DATIVE)]
        modal = self.random.choice(MODALS) if self.chance(modal_rate) else None
        english, german = join(*(part.en for part in rest)), join(*(part.de for part in rest))
        return Clause(subject, verb, modal, Pair(english, german))

    def statement(self) -> Pair:
        clause = self.clause(modal_rate=0.25, place_rate=0.3)
        if self.chance(0.6):
            return Pair(f"{clause.english()}.", f"{clause.verb_second()}.")
        time = self.random.choice(TIMES)
        return Pair(f"{time.en} {clause.english()}.", f"{time.de} {clause.verb_first()}.")

    def question(self) -> Pair:
        clause = self.clause(modal_rate=0, place_rate=0.3)
        english = join("does", clause.subject.en, clause.verb.en_plain, clause.rest.en)
        return Pair(f"{english}?", f"{clause.verb_first()}?")

    def two_clauses(self) -> Pair:
        main, side = (self.clause(modal_rate=0.15, place_rate=0) for _ in range(2))
        link = self.random.choice(CONJUNCTIONS)
        en, de = join(link.en, side.english()), join(link.de, side.verb_last())
        if self.chance(0.6):
            return Pair(f"{main.english()} {en}.", f"{main.verb_second()}, {de}.")
        return Pair(f"{en}, {main.english()}.", f"{de}, {main.verb_first()}.")

    def sentence(self) -> Pair:
        forms = (self.statement, self.question, self.two_clauses)
        en, de = self.random.choices(forms, weights=(6, 1, 3))[0]()
        return Pair(en[0].upper() + en[1:], de[0].upper() + de[1:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=Path(__file__).parent / "sample")
    folder: Path = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)

    grammar = Grammar(SEED)
    seen: set[Pair] = set()
    for split, size in SPLITS.items():
        corpus: list[Pair] = []
        while len(corpus) < size:
            pair = grammar.sentence()
            if pair not in seen:
                seen.add(pair)
                corpus.append(pair)
        for language, lines in zip(Pair._fields, zip(*corpus, strict=True), strict=True):
            (folder / f"{split}.{language}").write_bytes(("\n".join(lines) + "\n").encode())


if __name__ == "__main__":
    main()
