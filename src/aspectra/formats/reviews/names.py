"""What a column's name says about it, in the languages that exports come in."""

import functools
import re

from aspectra.text.marks import normalize


def fold(name: str) -> str:
    """A name without its case, accents and stray spaces."""
    letters = normalize("NFKD", name.casefold().replace("ı", "i").replace("đ", "d"))
    plain = normalize("NFC", re.sub("[\u0300-\u036f\u200b-\u200f\ufeff]", "", letters))
    return " ".join(plain.split())


# Each kind of word that names are made of. A word belongs to one kind only.
_WORDS = {
    "text": """text texts txt body content contents comment comments verbatim verbatims message remark remarks
        sentence document tweet texte contenu commentaire commentaires inhalt kommentar kommentare freitext
        anmerkung anmerkungen texto contenido comentario comentarios cuerpo conteudo testo contenuto commento
        commenti tekst inhoud opmerking opmerkingen toelichting treść komentarz komentar teksti kommentti
        metin metni içerik teks isi noidung binhluan текст комментарий коментар содержание κείμενο σχόλιο
        内容 內容 正文 文本 本文 コメント テキスト 내용 본문 댓글 نص تعليق التعليق טקסט ข้อความ""",
    # Many of these mean the stars as often as the words, so the column's content decides.
    "review": """review reviews feedback opinion opinions testimonial complaint avis critique évaluation
        bewertung bewertungen rezension rezensionen meinung erfahrungsbericht reseña reseñas opiniones
        valoración avaliação opinião resenha recensione recensioni valutazione recensie beoordeling opinia
        recenzja recenze hodnocení recension omdöme anmeldelse arvostelu vélemény recenzie yorum yorumlar
        değerlendirme ulasan danhgia nhanxet отзыв отзыва отзывы відгук κριτική 评论 评价 評論
        評價 レビュー 口コミ 感想 리뷰 후기 مراجعة المراجعة ביקורת รีวิว समीक्षा""",
    "title": """title headline heading summary subject titel überschrift betreff zusammenfassung titre objet
        résumé título asunto titolo tytuł rubrik başlık judul tieude заголовок
        标题 標題 タイトル 제목 عنوان""",
    "answer": """response responses answer answers antwort antworten réponse respuesta resposta risposta
        antwoord reactie odpowiedź odpověď svar yanıt cevap ответ 回答""",
    "reply": """reply replies replied owner developer seller merchant vendor management manager admin händler
        inhaber verkäufer propriétaire vendeur propietario vendedor balasan магазина продавца
        回复 商家 返信 답글""",
    "id": """id uuid guid identifier nr no number nummer numéro identifiant identificador kennung номер
        编号 序号 番号 번호""",
    "rating": """rating ratings rate stars star score grade overall sterne stern note punkte étoiles notation
        puntuación calificación estrellas nota estrelas classificação pontuação voto stelle punteggio sterren
        cijfer waardering ocena gwiazdki betyg stjerner arvosana puan yıldız nilai bintang sao diem nps
        оценка рейтинг оцінка βαθμολογία 评分 評分 星级 評価 星 평점 별점 تقييم التقييم דירוג คะแนน""",
    "date": """date time datetime timestamp created create published publish posted submitted submit written
        datum zeit zeitpunkt zeitstempel erstellt horodateur publication fecha data dato päivämäärä tarih
        tarihi tanggal ngay дата время ημερομηνία 日期 时间 時間 日付 日時
        投稿日 날짜 작성일 تاريخ التاريخ תאריך วันที่""",
    "entity": """entity product item restaurant hotel business company shop store brand app package place
        location listing venue property branch asin sku movie film book game course airline employer firm
        produkt artikel filiale unternehmen firma standort produit article établissement magasin entreprise
        producto restaurante tienda empresa negocio produto loja prodotto ristorante negozio azienda winkel
        bedrijf restauracja sklep ürün produk sanpham товар продукт ресторан отель магазин компания
        商品 产品 產品 製品 店铺 店舗 酒店 餐厅 상품 제품 المنتج
        application bank outlet dealer dealership clinic hospital pharmacy drug school university provider
        supplier insurer carrier airport attraction cafe resort organization organisation institution
        facility hostel campsite salon gym museum agency model device software podcast 店名 店舗名 商品名
        anwendung spiel geschäft banque jeu marque boutique aplicación banco juego marca sucursal aplicativo
        jogo banca gioco applicazione aplikacja gra uygulama oyun mağaza şirket aplikasi toko restoran
        perusahaan cabang приложение приложения банк банка игра игры товара 应用 游戏 银行 门店 品牌 アプリ
        ゲーム 앱 게임 매장 التطبيق""",
    "code": """handle slug code""",
    "recommend": """recommend recommended recommends recommendation voted empfehlung empfohlen empfehlen
        weiterempfehlung weiterempfehlen recommande recommandé recommanderiez recomendado recomienda
        recomendaría recomenda consigliato aanbevolen polecam tavsiye rekomendasi рекомендую рекомендация
        推荐 おすすめ""",
    # What readers think of the review, which says nothing of what the reviewer thinks.
    "helpful": """helpful helpfulness unhelpful useful usefulness vote votes upvote upvotes downvote downvotes
        thumbs funny karma agree disagree kudos claps retweet retweets
        relevance hilfreich nützlich utile utilité útil utilidad nuttig pomocna
        полезность полезно 有用 点赞""",
    "name": """name username nickname nom nombre nome naam nazwa název namn navn adı nama tên название
        名称 名 명""",
    "pros": """pros pro positive positives liked likes advantages vorteile positiv avantages positifs ventajas
        vantagens vantaggi pluspunten voordelen zalety достоинства плюсы 优点 장점""",
    "cons": """cons con contra contras contro negative negatives disliked dislikes disadvantages nachteile
        kontra negativ inconvénients négatifs desventajas desvantagens svantaggi minpunten nadelen wady
        недостатки минусы 缺点 단점""",
    "person": """user reviewer customer client guest author consumer profile respondent kunde kunden
        gast autor benutzer nutzer auteur utilisateur cliente usuario utente klant автор пользователь 用户""",
    # Words that mark a column as something else, whatever stands beside them.
    "other": """url link uri href permalink image images photo avatar address adresse email mail phone count
        total average avg length confidence language lang type category tags
        status source version sentiment translated translation clean cleaned tokens update updated modified
        edited scraped crawled birth order city country price quantity anzahl""",
    "filler": """the of at on and a de du des la le l d del della di do da der am van full original raw main
        open ended free value label attributes fields node utc gmt unix iso points gesamt globale general""",
}
_KINDS = {fold(word): kind for kind, words in _WORDS.items() for word in words.split()}
_TWO_WORDS = re.compile(r"\b(noi|binh|danh|nhan|tieu|san) (dung|luan|gia|xet|de|pham)\b")  # Vietnamese
_SEPARATORS = re.compile(r"[\s\d!-/:-@\[-`{-~’°º（）]+")
_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])")

# A survey's question need not end in a question mark.
_ASKING = frozenset(
    """what why how which please tell describe explain anything advice suggestion suggestions improve
    warum wie pourquoi""".split()  # noqa: SIM905
)
# A question that people answer in their own words.
_INVITING = re.compile(
    r"\b(?:why|describe|explain|tell us|own words|anything else|reasons? for|suggestions?|comments?)\b"
    r"|^(?!how (?:much|many|often|likely|satisfied)|(?:do|did|have|has|would|will|is|are) ).*"
    r"\b(?:improv|better|differently|change\b|missing|wrong|(?:dis)?like(?:d|\b(?! to))|you think|frustrat)"
    r"|feedback|warum|besser|andern|gefallen|pourquoi|amelior|pens(?:ez.vous|e\b)|por ?que|mejor"
    r"|melhor|perche|miglior|waarom|verbeter|почему|улучш|为什么|改进|改善|개선"
)
# "What should we add?" and "What annoyed you?", but not "What is your role?" or "What plan are you on?"
_OPEN_FORM = re.compile(
    r"\bwhat (?:[cw]ould|should|can|d(?:o|id)|went|made|else|one|\w+ed\b)"
    r"|\bwhat \w\w+s (?:you|did|do|would|should|have)\b"
    r"|\bhow (?:can|could|should|might) we\b"
)
_ROLES = frozenset({"text", "review", "title", "id", "rating", "date", "entity", "pros", "cons"})


def _word_kinds(word: str) -> list[str]:
    if word in _KINDS:
        return [_KINDS[word]]
    if _KINDS.get(word.removesuffix("s")) == "entity":  # "Name des Hotels"
        return ["entity"]
    # Compounds: reviewtext, Bewertungsdatum, 评论内容.
    for cut in range(2, len(word)):
        first = _KINDS.get(word[:cut]) or _KINDS.get(word[:cut].removesuffix("s"))
        second = _KINDS.get(word[cut:])
        if first and second and "filler" not in (first, second):
            return [first, second]
    return ["unknown"]


def words(name: str) -> list[str]:
    parts = _SEPARATORS.sub(" ", _TWO_WORDS.sub(r"\1\2", fold(_CAMEL.sub(" ", name[:200])))).split()
    # In `review_text_published`, the last word says nothing of a date.
    return parts[:-1] if parts[-2:] in (["text", "published"], ["rating", "published"]) else parts


def asks(name: str) -> bool:
    return name.rstrip().endswith(("?", "？")) or not _ASKING.isdisjoint(words(name))


def invites(name: str) -> bool:
    """Whether it is worded as an open question."""
    return asks(name) and bool(_INVITING.search(" ".join(words(name))))


def has_open_form(name: str) -> bool:
    return bool(_OPEN_FORM.search(" ".join(words(name))))


@functools.lru_cache(maxsize=1024)
def kinds(name: str) -> frozenset[str]:
    """The kinds of word in a column's name: {"review", "date"} for `reviewCreatedAt`."""
    parts = words(name)
    found = {kind for word in parts for kind in _word_kinds(word)}
    if len(parts) > 7 or asks(name):
        # A survey's question mentions hotels and prices without being about them.
        found = {"question", "unknown"} | found & {"text", "review", "rating", "recommend", "helpful"}
    return frozenset(found - {"filler"})


def names_text(name: str) -> bool:
    """Whether a name says "the review's text" and nothing else."""
    found = kinds(name)
    if "review" in found:
        # "Customer review" is the text, and "review author" is not.
        whose = {"person", "entity"}
        return found <= {"text", "review", *whose} and not kinds(words(name)[-1]) & whose
    return "text" in found and found <= {"text", "person"}


def known_names(cells: list[str]) -> int:
    """How many cells of a row are wholly the names of columns that aspectra looks for."""
    # "Store 2" and "5 stars" are values.
    names = (cell for cell in cells if len(cell) <= 60 and not re.search(r"[.!]\s*$|^\d|^\w+ \d+$", cell))
    return sum(1 for each in set(map(kinds, names)) if each & _ROLES and "unknown" not in each)
