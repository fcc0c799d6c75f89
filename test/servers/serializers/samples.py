"""Prints values as django-redis stores them."""
import base64, collections, dataclasses, datetime as dt, decimal, enum, ipaddress, json, os, sys, uuid, zoneinfo

import django, lz4.frame, pytz, pyzstd
from django.conf import settings

settings.configure()
django.setup()
from django.db import models
from django_redis.compressors.gzip import GzipCompressor
from django_redis.compressors.lz4 import Lz4Compressor
from django_redis.compressors.zlib import ZlibCompressor
from django_redis.compressors.zstd import ZStdCompressor
from django_redis.serializers.pickle import PickleSerializer


class State(enum.Enum):
    PAID = "paid"


@dataclasses.dataclass
class Line:
    sku: str
    count: int


class Slotted:
    __slots__ = ("n",)

    def __init__(self):
        self.n = 1

    def __getstate__(self):
        return None, {"n": self.n}


class Made:
    def __new__(cls, x):
        return super().__new__(cls)

    def __init__(self, x):
        self.x, self.y = x, 2

    def __getnewargs__(self):
        return (self.x,)


class Film(models.Model):
    title = models.TextField()

    class Meta:
        app_label = "shop"


class Command:
    def __reduce__(self):
        return os.system, ("true",)


Point = collections.namedtuple("Point", "x y")
OSLO = zoneinfo.ZoneInfo("Europe/Oslo")
shared, cycle = Line("s", 1), {"n": 1, "a": []}
cycle["a"].append(cycle)
films = Film.objects.all()
films._result_cache = [Film(id=4, title="It")]
SAMPLES = {
    "numbers": {"ints": [0, -1, 255, 65536, -(2**63), 10**30], "floats": [2.0, 1e-7], "bool": True, "none": None,
                "decimals": [decimal.Decimal("12.50"), decimal.Decimal("-1E+3")]},
    "times": {"date": dt.date(2024, 2, 29), "naive": dt.datetime(2024, 2, 29, 10, 0, 0, 250), "time": dt.time(10, 15),
              "utc": dt.datetime(2024, 2, 29, tzinfo=dt.timezone.utc),
              "west": dt.datetime(2024, 2, 29, tzinfo=dt.timezone(-dt.timedelta(hours=3, minutes=30))),
              "zone": dt.datetime(2024, 7, 1, 10, tzinfo=OSLO),
              "pytz": [pytz.timezone("Europe/Oslo").localize(dt.datetime(2024, 7, 1, 10)), dt.datetime(2024, 7, 1, tzinfo=pytz.utc)],
              "duration": dt.timedelta(days=1, microseconds=500_000)},
    "collections": {"lists": [("a",), {"a"}, frozenset("a"), collections.deque("a")], "point": Point(1, 2),
                    "maps": [collections.OrderedDict(a=1), collections.defaultdict(list, a=1), collections.Counter("a")],
                    "keys": {7: "a", dt.date(2024, 1, 1): "b"}, "text": ["é😀\n\\u0041", "é".encode(), bytearray(b"b"), b""]},
    "objects": {"shared": [shared, shared], "slotted": Slotted(), "state": State.PAID, "film": Film(id=3, title="Up"),
                "made": Made(5), "address": ipaddress.ip_address("200.0.0.1"), "films": films,
                "uuid": uuid.UUID("f23e4567-e89b-12d3-a456-426614174000")},
    "cycle": cycle,
    "command": {"n": 1, "a": Command()},
}
COMPRESSORS = {"gzip": GzipCompressor({}).compress, "zlib": ZlibCompressor({}).compress,
               "zstd": ZStdCompressor({}).compress, "lz4": Lz4Compressor({}).compress}


def show(name, value):
    print(name, base64.b64encode(value).decode(), sep="\t")


def show_pickles(name, value):
    for protocol in range(6):
        show(f"pickle {protocol} {name}", PickleSerializer({"PICKLE_VERSION": protocol}).dumps(value))


for name, value in SAMPLES.items():
    show_pickles(name, value)
show("pickle later", PickleSerializer({}).dumps({"at": [dt.datetime(2024, 10, 27, 2, 30, fold=fold, tzinfo=OSLO) for fold in (0, 1)]}))
long_text = json.dumps({"a": " ".join(str(n % 997) for n in range(100_000))}).encode()
show("plain long", long_text)
show("lz4 checksums", lz4.frame.compress(long_text, block_checksum=True, content_checksum=True, store_size=False))
show("lz4 unlinked", lz4.frame.compress(long_text, block_linked=False, compression_level=9))
show("lz4 two frames", lz4.frame.compress(long_text[:9]) + lz4.frame.compress(long_text[9:]))
stream = pyzstd.ZstdCompressor({pyzstd.CParameter.checksumFlag: 1})
show("zstd streamed", stream.compress(long_text) + stream.flush())
for name, compress in COMPRESSORS.items():
    show(f"{name} long", compress(long_text))
    for size, extra in (("full", 0), ("bomb", 1)):
        show(f"{name} {size}", compress(b'{"a":"' + b"x" * (2**24 - 8 + extra) + b'"}'))
for number, line in enumerate(sys.stdin.buffer):
    show_pickles(number, json.loads(line))
    show(f"lz4 {number}", lz4.frame.compress(line * (number % 5 + 1)))
