"""Abbreviations and chat spellings. The tables are model-written, from general knowledge and not from a corpus.

An entry is `standard form: chat forms`, with the most usual chat form first. A star marks a chat form that often
means something else, such as "2" or "def". It may be written as noise, but it must not be corrected blindly.
"""

import re
from collections.abc import Iterator
from functools import cache

from robustbench.errors import UnavailableError
from robustbench.noisers.base import Proposal
from robustbench.noisers.draws import Draws
from robustbench.text.alignment import phrases, pieces, plain_apostrophes
from robustbench.text.languages import Language

ENGLISH = """
about: abt bout; about to: boutta; account: acc* acct; address: addy; advertisement: ad*; all right: aight
also known as: aka*; although: altho; and: &* n nd; another: anotha; anyone: any1 ne1; anything: anythin anyth
apartment: apt*; appointment: appt; approximately: approx*; are: r; around: arnd; as far as i know: afaik
as soon as possible: asap; at: @*; at the moment: atm*; away from keyboard: afk; baby: bby bb*; background: bg
be: b*; be right back: brb; because: bc cuz cause* coz bcs bcuz bcoz becuz cos* cus; been: bn* bin*
before: b4 bfr; best friend: bestie bff; between: btwn; birthday: bday; boy: boi; boyfriend: bf; boys: bois boyz
brother: bro*; business: biz; but: bt*; by the way: btw; check: chk; come on: c'mon cmon; comfortable: comfy
coming: comin; congratulations: congrats* grats; conversation: convo; conversations: convos; could: cud cld
could have: coulda; crazy: cray; definitely: def* defo deffo; different: diff*; doctor: doc*; does: duz
doing: doin; don't know: dunno; don't you: dontcha; easy: ez; enough: enuf nuff; especially: esp; even: evn
ever: evr; every: evry; everyone: every1 evry1; everything: everythin evrything; family: fam; favorite: fav fave
favourite: fav fave; feeling: feelin; for: 4* fr* fo*; for example: eg*; for real: fr; for what it's worth: fwiw
for your information: fyi; forever: 4ever 4eva; forward: fwd; friend: fren frnd; friends: frens frnds; from: frm
getting: gettin; girl: gurl; girlfriend: gf; give me: gimme; going: goin; going to: gonna gunna; good: gud gd*
good game: gg*; good luck: gl*; good night: gn; got to: gotta; got you: gotcha; government: govt gov*; great: gr8
guys: guyz; have: hav hv; have to: hafta; having: havin; hello: henlo; hit me up: hmu; homework: hw; hour: hr*
hours: hrs; how about you: hbu; husband: hubby; i don't care: idc; i don't know: idk; i know: ik
i know, right: ikr; i love you: ily; i swear to god: istg; i'm going to: imma ima*; if i remember correctly: iirc
in my humble opinion: imho; in my opinion: imo; in real life: irl; information: info*; isn't it: innit
just: jus jst; just kidding: jk; kind of: kinda; know: kno knw; later: l8r; let me: lemme; let me know: lmk
level: lvl; like: lyk lik; literally: lit* litrally; little: lil; looking: lookin; lot of: lotta; love: luv
making: makin; mate: m8; maybe: mayb mb*; message: msg; messages: msgs; minute: min*; minutes: mins; month: mo*
months: mths mos*; morning: mornin; my: ma* mah*; my bad: mb*; never: nvr neva; never mind: nvm; next: nxt
night: nite; no: nah* nope*; no one: no1; no problem: np; not gonna lie: ngl; not going to lie: ngl
nothing: nothin nuthin nth*; number: num*; obviously: obv obvs obvi; of course: ofc; oh my god: omg
okay: ok* k* kk; on my way: omw; on the other hand: otoh; only: onli; out of: outta; people: ppl peeps
perfect: perf; picture: pic; pictures: pics; please: pls plz plis; point of view: pov; pretty: prty
probably: prob probs prolly; problem: prob*; question: q* qn; really: rly rlly; relationship: rship
right: rite*; right now: rn; said: sed; saying: sayin; says: sez; school: skool sch; second: sec*
seconds: secs; see: c*; see you: cya; seriously: srsly; shaking my head: smh; should: shud shld
should have: shoulda; sister: sis*; somebody: sb*; someone: some1 sum1 smn; something: smth sth somethin smthn
sorry: sry srry soz; sort of: sorta; supposed to: sposta; suspicious: sus; talk to you later: ttyl
talking: talkin; text: txt; than: thn; thank you: ty thanku; thank you so much: tysm; thanks: thx thanx thnx
thanks in advance: tia*; that: dat tht; the: da* teh; them: em* dem*; there: ther; they: dey; thing: thng ting*
think: thnk; thinking: thinkin; this: dis ths; though: tho; thought: thot*; through: thru; to: 2*
to be fair: tbf; to be honest: tbh; today: 2day tdy; together: tgt 2gether; tomorrow: tmrw tmr 2moro
tonight: tonite 2nite; too: 2*; totally: totes; trying: tryin; trying to: tryna; university: uni*; until: til
usually: usu; vacation: vacay; very: v* vry; video: vid; videos: vids; wait: w8; want to: wanna wana; was: wuz
week: wk; weekend: wknd; weeks: wks; what: wat wut wht; what about you: wbu; what are you doing: wyd
what do you mean: wdym; what the fuck: wtf; what the hell: wth; what's up: sup wassup; whatever: whatevs watever
when: wen whn; where: whr; why: y*; will: wil*; with: w wit* wth*; without: wo* wout; would: wud wld
would have: woulda; year: yr; years: yrs; years old: yo*; yes: ya* yep* yea* yup*; yesterday: yday ytd*
you: u ya* yu; you all: y'all yall; you know: yk; you're: ur*; your: ur yr*; yours: urs; yourself: urself
"""

GERMAN = """
aber: aba; auf dem: aufm; auf den: aufn; auf jeden fall: aufjeden safe*; bis bald: bb*; bis dann: bd*
bis später: bs*; bisschen: bissl bissel bissi; bitte: bidde pls; bist du: biste; danke: thx dankö; das: dat
egal: wayne*; eigentlich: eig eigtl; ein: n; eine: ne; einem: nem; einen: nen
einer: ner; einfach: einf eifach; einmal: 1x*; entschuldigung: sry tschuldigung; eventuell: evtl
für das: fürs*; für den: fürn; geburtstag: bday geb*; gehe: geh*; geht es: gehts
gerade: grad* grade* grd; gibt es: gibts; glaube: glaub*; gute nacht: gn8 gn; guten morgen: moin* gumo
hab dich lieb: hdl; habe: hab; haben: ham; haben wir: hamwa hamma; hallo: hi* huhu*; hast du: haste
ich: ick; im moment: atm; immer: imma; in ordnung: io*; informationen: infos*; irgendetwas: iwas
irgendwann: iwann; irgendwas: iwas; irgendwer: iwer; irgendwie: iwie; irgendwo: iwo; ist: is; ja: jo* jap jup
jemand: jmd; jetzt: jz jetz etz; kannst du: kannste; kein bock: kb*; kein problem: kp np; keine ahnung: ka
komme: komm*; können: könn; liebe grüße: lg; mache: mach*; mal: ma; meiner meinung nach: mmn imo
minuten: min*; mit dem: mitm; mit freundlichen grüßen: mfg; nachricht: msg; natürlich: natürl türlich
nein: nee nö; nicht: nich net nit; nichts: nix; oder: oda; oh mein gott: omg; okay: ok* k*; sage: sag*
schon: scho; schreib zurück: sz*; so ein: son*; so eine: sone; später: späta; stunden: std*; super: supi
tschüss: tschö cu; und: u* &* un*; und so weiter: usw*; universität: uni*; viele grüße: vg; vielleicht: vllt vlt
wahrscheinlich: wsl wahrsch; warum: wrm; was: wat; was machst du: wmd; weiß nicht: kp* weißnich; weißt du: weißte
werde: werd; wie geht es: wg*; wieder: wida; willst du: willste; wir: wa*; wirklich: wirkl; wochenende: we*
würde: würd; zum beispiel: zb; zurzeit: zzt; übrigens: btw
"""

FRENCH = """
à demain: a2m1; à plus tard: aplus; à tout à l'heure: atal; aujourd'hui: ajd auj; avant: avt; avec: avc ac*
beaucoup: bcp; besoin: bsn; bien: bn bi1; bientôt: bi1to; bisous: biz bsx
bonjour: bjr; bonne nuit: bn8; bonsoir: bsr; c'est: c cé cest; c'est-à-dire: cad; c'était: ct cété; ça: sa*
ça va: cv* sava; cadeau: kdo; cinéma: ciné*; comme: com* cm*; comment: cmt; combien: cb* cmb
coucou: cc*; d'accord: dac dak; d'habitude: dhab; dans: ds; de rien: dr* 2ri1; déjà: dja; demain: dem1 2m1
depuis: dps; désolé: dsl; désolée: dsl; donc: dc; en fait: enft enfet; en tout cas: entk; énervé: vénère
est-ce que: eske esk; faire: fr* fer*; fait: fé; frère: frr; genre: gnr; grave: grv; il y a: ya
il faut: faut*; j'ai: g jé jai; j'en ai marre: jenémar; j'espère: jspr; jamais: jms; je: j*; je ne sais pas: jsp chépa
je sais pas: jsp chépa; je suis: chui jsuis chuis; je t'aime: jtm; je te: jte; je vais: jvais; jour: jr
laisse tomber: lst; longtemps: lgtps; maintenant: mtn; mais: ms mé; même: mm; merci: mrc mci; message: msg
moi: mwa; mort de rire: mdr; n'importe quoi: nimp nawak; nous: ns; ordinateur: ordi*; oui: ouais* ui wi
parce que: pcq psk parske; pas: pa; pendant: pdt; personne: prsn; petit: ptit; petite: ptite
peut-être: ptet ptetre; pour: pr; pourquoi: pk pq; problème: pb; qu'est-ce que: keske
quand: qd kan; quand même: qdm; que: ke; quel: kel; quelqu'un: qqn kelk1; quelque: qq; quelque chose: qqch
quelques: qqs; qui: ki; quoi: koi kwa; rendez-vous: rdv; rien: ri1; s'il te plaît: stp; s'il vous plaît: svp
salut: slt; sérieux: srx; sinon: sn; sur: sr*; t'inquiète: tkt; temps: tps; toi: twa
toujours: tjrs tjr; tous: ts; tout: tt; tout le monde: tlm; toute: tte; très: tré; trop: tro trp; tu as: t'as
tu es: t'es t*; vous: vs*; vraiment: vrmt vrm; week-end: we*
"""

TABLES = {"de": GERMAN, "en": ENGLISH, "fr": FRENCH}


def _entries(code: str) -> Iterator[tuple[str, list[str]]]:
    for entry in filter(None, re.split(r"; |\n", TABLES.get(code, ""))):
        standard, forms = entry.split(": ")
        yield standard, forms.split()


@cache
def slang_table(code: str) -> dict[str, tuple[str, ...]]:
    """Each standard word or phrase with its chat forms, in lower case. It is empty for a language without a table."""
    return {standard: tuple(form.rstrip("*") for form in forms) for standard, forms in _entries(code)}


@cache
def standard_forms(code: str) -> dict[str, str]:
    """The table read backwards. It leaves out the chat forms that often mean something else."""
    standards: dict[str, str] = {}
    for standard, forms in _entries(code):
        for form in forms:
            if not form.endswith("*"):
                standards.setdefault(form, standard)
    return standards


class Slang:
    """Writes words and phrases as people do in chats, such as "ppl" and "idk". For de, en and fr."""

    version = 1

    def __init__(self, language: Language) -> None:
        self._language, self._table = language, slang_table(language.base)
        if not self._table:
            raise UnavailableError(f"it has tables for {', '.join(TABLES)}, and none for {language}")

    def _forms(self, phrase: str) -> tuple[str, ...]:
        return self._table.get(plain_apostrophes(phrase.lower()), ())

    def propose(self, segment: str, draws: Draws) -> Iterator[Proposal]:
        parts, index = pieces(segment, self._language), 1
        start = len(parts[0])
        while index < len(parts):
            listed = (each for each in phrases(parts, index) if self._forms(each[1]))
            stop, clean = next(listed, (index + 1, parts[index]))
            if forms := self._forms(clean):
                # Each form is half as likely as the one before it.
                form = draws.weighted(forms, [2 ** (len(forms) - rank) for rank in range(len(forms))])
                if len(clean) > 1 and clean.isupper():
                    form = form.upper()
                elif clean[0].isupper() and index == 1:
                    form = form.capitalize()
                yield Proposal(start, start + len(clean), form, draws.uniform())
            start, index = start + len(clean) + len(parts[stop]), stop + 1
