Autobus dnes přijede o deset minut později než obvykle.
Moje sestra si včera našla nový byt.
Můžeš prosím zavřít okno v kuchyni?
Celé odpoledne jsme pracovali na zahradě.
Zase jsem zapomněl klíč v kanceláři.
O víkendu se má počasí výrazně zlepšit.
Náš soused hraje každý večer hodinu na klavír.
Kolik stojí jízdenka pro dvě děti?
Lékař řekl, že bych měl pít více vody.
Každý večer čte svému synovi pohádku.
V lednici je ještě trochu polévky ze včerejška.
Zavolám ti, jakmile vlak přijede.
Děti dnes nechtějí jít brzy spát.
Můj bratr se už tři roky učí španělsky.
Už jsi zaplatil účet za hotel?
Tahle káva je na mě trochu moc silná.
Sejdeme se před kinem v půl osmé.
Pes nejraději spí pod stolem.
Zítra bohužel nemám čas na dlouhý rozhovor.
Proč je knihovna v pondělí zavřená?
Moje babička peče nejlepší koláč ve vesnici.
Prodal své staré kolo kamarádovi.
Hledám dárek pro svého mladšího bratra.
Schůzka trvala déle, než jsme si mysleli.
Mohl byste mi říct, kde je nejbližší lékárna?
Po večeři půjdeme na krátkou procházku.
Světlo v koupelně od včerejška nefunguje.
Napsala mi dlouhý dopis z Itálie.
V zimě jezdím do práce raději autobusem.
Naše kočka se bojí nového vysavače.
Nevím, jestli máme dost chleba pro všechny.
Učitel vysvětlil úkol ještě jednou.
Nezapomeň prosím zalít květiny na balkoně.
Loni v létě jsme jeli vlakem do Vídně.
Můj počítač je dnes ráno velmi pomalý.
Tady se smí parkovat jen dvě hodiny.
Její dcera se chce jednou stát lékařkou.
Ten film už jsem viděl s rodiči dvakrát.
Restaurace na rohu je vždycky plná.
Kdy v sobotu začíná koncert?
Pije čaj bez cukru, ale s mlékem.
Ty boty jsou hezké, ale bohužel příliš malé.
Před dovolenou ještě musíme umýt auto.
Jsem rád, že jsi v pořádku dorazil domů.
Na trhu dnes mají čerstvé jahody.
Můj otec vstává v šest hodin i v neděli.
Můžu si na chvíli půjčit tvoje pero?
Cesta k jezeru je delší, než se zdá.
Od dubna pracuje ve velké nemocnici.
Včera v noci na horách sněžilo.
Chtěl bych vyměnit tuto košili za větší.
Policie na tři hodiny uzavřela silnici.
Kdo snědl poslední kousek čokolády?
Náš let byl kvůli bouřce odložen.
Měl by sis vzít bundu, protože se ochlazuje.
Hledal jsem své brýle po celém bytě.
Miminko v autě konečně usnulo.
Rád vaří, ale nikdy nemyje nádobí.
Je v tomto hotelu nějaký tišší pokoj?
Přátelé mi pomohli se stěhováním.
Supermarket dnes zavírá už v šest.
Dlouho jsme mluvili o tvém návrhu.
Nemůžu si vzpomenout na název té ulice.
Chodí plavat třikrát týdně.
Balík by měl dorazit nejpozději v pátek.
Kde jsi koupil tuhle krásnou lampu?
Můj strýc bydlí v malém domě u moře.
Zkouška byla lehčí, než jsem čekal.
Potřebuji ještě pět minut, pak můžeme jít.
Zlomil si ruku při fotbale.
V našem městě je příliš málo stromů.
Dáš si k rybě raději rýži, nebo brambory?
Hudba byla tak hlasitá, že nikdo nemohl spát.
Dokumenty vám pošlu dnes odpoledne.
Naše učitelka pochází z malého města na severu.
Jestli bude zítra pršet, prostě zůstaneme v hotelu.
Nechala svůj telefon v taxíku.
Muzeum je pro studenty zdarma.
Dnes jsem nejedl nic teplého.
Jak dlouho už čekáš na lékaře?
Nový kolega mluví čtyřmi jazyky.
Chceme vymalovat stěny v obývacím pokoji na bílo.
Moje matka mi volá každou neděli po snídani.
To mléko je divně cítit, tak ho nepij.
U snídaně vždycky čte nejdřív sportovní rubriku.
Můžeme schůzku přesunout na čtvrtek?
Nikdy jsem nebyl na tak velkém nádraží.
Řeka je na jaře obzvlášť nebezpečná.
Šetří peníze na cestu do Japonska.
Pokoj má velké okno a dvě postele.
Neviděl někdo můj černý deštník?
Dnes jíme dřív, protože hosté přijdou v osm.
Této otázce pořád úplně nerozumím.
Mému synovi vypadl první zub.
Nájmy v posledních letech prudce vzrostly.
Je příliš unavený na to, aby se dnes večer učil.
Zujte si prosím boty přede dveřmi.
Tu knihu jsem přečetl za pouhé dva dny.
Který autobus jede odsud do nemocnice?
Náš tým poslední zápas těsně prohrál.
