"""The usual column names for each role (user, item, rating, time, event and title), in several languages."""

import re
from collections.abc import Sequence

from recsweep.util.text import normalise_name


def _any_of(words: str) -> str:
    return f"({'|'.join(map(normalise_name, words.split()))})"


_ID = "(id|no|nr|idx|index|key)"
_ANY_ID = f"({_ID}|{_any_of('code number nummer 编号 番号 번호')})"
_OTHER_USERS = _any_of(
    "user customer member client visitor reader household shopper buyer listener player profilename "
    "usuario cliente utilisateur benutzer nutzer kunde kunden utente gebruiker klant użytkownik klient kullanıcı "
    "müşteri пользователь пользователя клиент клиента покупатель 用户 用戶 顾客 顧客 客户 客戶 "
    "ユーザー ユーザ 사용자 고객"
)
_OTHER_ITEMS = _any_of(
    "item product stockcode producto produto produit produkt prodotto artículo artikel articolo película filme libro "
    "livre buch ürün товар товара фильм книга 商品 物品 产品 產品 电影 映画 アイテム 상품 영화"
)
_OTHER_RATINGS = _any_of(
    "isclick isclicked bewertung valoración calificación puntuación avaliação valutazione beoordeling ocena puan "
    "оценка рейтинг 评分 評分 評価 평점"
)
_OTHER_TIMES = _any_of("datum zeit zeitstempel fecha дата время 时间 時間 日期 时间戳 日時 日付 날짜")
_EVENTS = "(play|listen|watch|view|click|visit|order|purchas|review)"

# A role's second pattern is tried only if no column matches its first.
_NAMES = {
    "user": (
        rf"(user|customer|reviewer){_ID}?|(member|client|visitor|reader){_ID}|uid|username",
        rf"(id)?{_OTHER_USERS}{_ANY_ID}?",
    ),
    "item": (
        rf"(item|movie|film|product|book|anime|song|track|joke|game|business|article|recipe){_ID}?|iid|isbn|asin|sku",
        rf"(id)?{_OTHER_ITEMS}{_ANY_ID}?",
    ),
    "rating": (r"(book|movie|item|user|review|star)?(ratings?|score)|stars?|overall|click(ed)?|label", _OTHER_RATINGS),
    "time": (
        r"(unix|review|rating|event)*(timestamp|time|date|datetime)|ts|(created|rated)(at|on)?",
        rf".*timestamp.*|{_EVENTS}e?(d(at|on)|date)|(order|invoice|purchase|transaction)(date|time)+|{_OTHER_TIMES}",
    ),
    "event": (
        r"(user)?(event|action|behaviou?r|interaction|activity)(type|name|kind)",
        r"(user)?(event|action|behaviou?r)|"
        + _any_of("ereignis aktion evento événement событие действие 行为 行为类型 事件 イベント 이벤트"),
    ),
    "title": (r"(movie|book|item|product)?(title|name)",),
}
_HINTS = {
    "index": r"(unnamed0|index|indexlevel0|row)?",
    "id": rf"id|.+{_ANY_ID}s?",
    "rating": r"(?!avg|average|mean|num|total).*(ratings?|stars|score|grade)|vote|rate|liked?|preference",
    "time": r".*(time|date|epoch|unix).*|(event|t)?(ts|dt|dat|day)|when",
    "other date": r".*(releas|publi|launch|birth|dob|signup|regist|join|expir|ship|deliver|due|export|load).*",
    "session": rf"(session|visit){_ID}?",
    "user": rf".*({_OTHER_USERS}|cust|usr|account|acct|person|login|nick|email|cookie)({_ANY_ID}|name|hash|uuid)?",
    "quantity": r"(order|item|line)?(quantity|qty|units)(ordered|sold)?|"
    + _any_of("menge anzahl cantidad quantité 数量"),
    "event type": r"(page|product|item|detail)?(view|click|impression|purchase|order|like|dislike)(e?d|item)?|"
    r"(add(ed)?to|removed?from)?(cart|basket|bag|wishlist)|pv|buy|bought|fav|favou?rite|checkout|transaction",
    "total": _any_of("total totals grandtotal sum summe gesamt totale totaal итого 合计 合計 总计 합계"),
    "no role": r"(order|basket|cart|session|invoice|transaction|review|event|store|category|price|release|birth).*",
}


def named(role: str, header: Sequence[str]) -> list[int]:
    """Return the positions of the columns that have a usual name for the role."""
    for pattern in _NAMES[role]:
        if columns := [column for column, name in enumerate(header) if re.fullmatch(pattern, normalise_name(name))]:
            return columns
    return []


def has_a_role(name: str) -> bool:
    """Tell whether this is a usual column name for any role."""
    return any(named(role, [name]) for role in _NAMES)


def hints_at(meaning: str, name: str) -> bool:
    """Tell whether a column name suggests a meaning such as `index`, `id`, `rating` or `no role`."""
    return re.fullmatch(_HINTS[meaning], normalise_name(name)) is not None
