import pytest

from journals.stores.fragments import could_write, offsets_of
from journals.stores.locations import is_plain, locate

SUM = "0102030405060708090a0b0c0d0e0f1011121314"


@pytest.mark.parametrize(
    ("url", "bucket", "folder"),
    [
        ("s3://bucket/", "s3://bucket", "a/b/a/"),
        ("S3://bucket/x/y/?endpoint=http://127.0.0.1:1&profile=p#/z/", "s3://bucket", "x/y/a/b/a/"),
        ("s3://someone@bucket/x%20y/", "s3://bucket", "x y/a/b/a/"),
        ("gs://bucket/a/?find=a/&replace=old/", "gs://bucket", "a/old/b/a/"),  # once, and not in the prefix
        ("gs://bucket/?Find=b/a/&REPLACE=c%2Fd/", "gs://bucket", "a/c/d/"),
        ("gs://bucket/?find=x&find=a/b/", "gs://bucket", "a/"),
        ("gs://bucket/?find=&replace=x", "gs://bucket", "a/b/a/"),
        ("azure://container/x/", "azure://container", "x/a/b/a/"),
        ("azure-ad://tenant/account/container/", "azure-ad://tenant/account/container", "a/b/a/"),
        ("azure-ad://tenant/account/container/x/y/", "azure-ad://tenant/account/container", "x/y/a/b/a/"),
        ("file:///", "file://", "a/b/a/"),
        ("file:/x/", "file://", "x/a/b/a/"),
        ("file:///x//y/../z/", "file://", "x/z/a/b/a/"),
        ("file:///x/?find=a/b&replace=../y", "file://", "y/a/"),
    ],
)
def test_a_url_gives_the_folder_that_a_broker_lists(url, bucket, folder):
    location = locate(url)
    assert (location.bucket, location.folder("a/b/a")) == (bucket, folder)
    assert is_plain(folder)


@pytest.mark.parametrize(
    "url",
    [
        "file:///../",
        "file:///?find=a/&replace=../../",
        "s3://bucket/x/../y/",
        "s3://bucket//",
        "s3://bucket/%00/",
        "s3://bucket/%ff/",
        "s3://bucket/?find=b/&replace=b-",
    ],
)
def test_a_path_that_stores_read_differently_is_not_plain(url):
    assert not is_plain(locate(url).folder("a/b"))


def test_both_kinds_of_azure_url_name_the_same_place():
    assert locate("azure://box/x/").place("x/") == locate("azure-ad://tenant/account/box/").place("x/")


@pytest.mark.parametrize("extension", ["", ".raw", ".gz", ".GZIP", ".zst", ".zstandard", ".sz", ".gzod"])
def test_a_fragment_is_known_by_its_name(extension):
    assert offsets_of(f"00000000499602d2-7fffffffffffffff-{SUM}{extension}") == (1234567890, 2**63 - 1)
    assert offsets_of(f"0-A-{SUM}{extension}") == (0, 10)


@pytest.mark.parametrize(
    "name",
    [
        "README",
        f"0-a-{SUM}.txt",
        f"0-a-{SUM}.gz.bak",
        f"0-a-{SUM}.gz\n",
        f"0-a-{SUM[2:]}.gz",
        f"b-a-{SUM}.gz",
        f"0-8000000000000000-{SUM}.gz",
        f".partial-0-a-{SUM}.gz123",
    ],
)
def test_any_other_file_is_no_fragment(name):
    assert offsets_of(name) is None


DATED = 'date={{ .Spool.FirstAppendTime.Format "2006-01-02" }}/hour={{ .Spool.FirstAppendTime.Format "15" }}'


@pytest.mark.parametrize(
    ("template", "postfix", "answer"),
    [
        ("", "c", False),
        (DATED, "date=2031-05-04/hour=17", True),
        (DATED, "date=2031-05-04", False),
        (DATED, "c/date=2031-05-04/hour=17", False),
        ("{{.Spool.FirstAppendTime.UTC.Format `2006/Jan/02`}}/", "2031/May/04", True),
        ('{{- .Spool.FirstAppendTime.Format "2006" -}} {{/* the year */}}', "2031", True),
        ('{{ .Spool.FirstAppendTime.Format "2006" }}', "part-2031", False),
        ("by={{ .Spool.Begin }}", "by=4096", True),
        ("by={{ .Spool.Begin }}", "by=anything", False),
        (
            '{{ .Spool.FirstAppendTime.Year }}/{{ printf "%02d" .Spool.FirstAppendTime.Month }}',
            "2031/05",
            True,
        ),
        ("{{ .Spool.Journal }}/x", "aa/b/x", True),
        ("{{.Spool.Journal}}/{{.Spool.Journal}}", "bob/orders", False),
        ('{{ .JournalSpec.LabelSet.ValueOf "team" }}', "bob", None),
        ("by={{ .Spool.Begin }}", "by=any/thing", False),
        ("{{ if .Spool.Begin }}x{{ end }}", "x", None),
    ],
)
def test_a_postfix_is_compared_with_its_template(template, postfix, answer):
    assert could_write(template, postfix, "aa/b") is answer
