"""What each fuzzer starts from. In a short seed, most changes matter."""

import base64
import bz2
import gzip
import io
import json
import lzma
import struct
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def files(pattern):
    return [path.read_bytes() for path in sorted(ROOT.glob(pattern))]


def zipped(data):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as writer:
        writer.writestr("a.csv", data)
    return archive.getvalue()


def upload(op, **fields):
    file = base64.b64encode(b"id,text\n1,prize\n").decode()
    return json.dumps({"op": op, "file_base64": file, **fields})


def post(path, body):
    return (f"POST {path} HTTP/1.1\r\nHost: [::1]:1\r\nAuthorization: Bearer t"
            f"\r\nContent-Length: {len(body)}\r\n\r\n{body}")


MESSAGES = files("corpora/samples/*.eml") + [
    'From: "A" <a@b.org> (c)\nTo: d@e.org, (f) g+h@i\nReferences: <1@b> <2>\n'
    "Received: from a.b.org (c [192.0.2.1]) by d\nDKIM-Signature: d=b.org\n"
    "Authentication-Results: (a) mx; dkim=pass (ok) header.i=@b.org;\n"
    ' dmarc=pass header.from="b.org"\nX-Mailer: m 1\nList-Id: <b.org>\n\na\n',
    "Subject: =?utf-8?B?w6k=?= =?koi8-r?Q?=E1_b?=\r\nContent-Type: text/plain;"
    " format=flowed; delsp=yes; charset=iso-2022-jp\r\nContent-Transfer-"
    "Encoding: quoted-printable\r\n\r\n> a=20\r\n> b=\r\n=1B$B0!\r\n",
    "Content-Type: multipart/alternative; boundary=b\n\n--b\nContent-Transfer-"
    "Encoding: base64\n\nYSBi\n--b\nContent-Type: text/html\n\n<meta charset="
    "latin1><a href='//u@0x7f.1:8/%41'>www.b.org</a>a<i hidden>\xe9</i><style>"
    "@media (max-width:9px){p{display:none}}</style><p>c\n--b--\n",
    'Content-Type: multipart/mixed; boundary="b"\n\n--b\nContent-Type: '
    "message/rfc822\n\nSubject: a\n\nb\n--b\nContent-Disposition: attachment;"
    " filename*0*=utf-8''%41;\n filename*1=.eml\n\nTo: c\n\nd\n--b\nContent-"
    "Transfer-Encoding: x-uuencode\n\nbegin 644 a\n#86)C\n`\nend\n--b--\n",
    "\nhttp://bücher.example/a http://[::1]/ a@b.co.uk a\u200ab\u2009c "
    "\u202eab\u202c ｆｒее e\u0301 日本語 $1,000 🙂\n"]

MAILBOX = (
    "From a@b Mon Jan  4 03:12:45 2027\nX-Mozilla-Status: 0001\n"
    "X-Gmail-Labels: Inbox,=?utf-8?Q?Spam?=\nContent-Length: 8\n\n>From a\n\n"
    "From - Mon Jan  4 03:12:45 2027\r\nX-Spam-Flag: YES\r\n\r\nb\r\n")

ROWS = [data[:400] for data in files("tests/data/cases/*[vn]")] + [
    b'{"id":1,"text":"x","label":["b","c"],"a":[{"b":1.5},{"b":null}]}\n',
    b'[\n{"text":"x\\"","label":true,"a":{"0":"1,5"}},\n{}]',
    b'T\n\nlabel;text;a\n"[\'b\', \'c\']";"x\n""y";1.250,5\nb#c;\'=z;$1,000\n',
    b"__label__a x __label__b\n", "text,label\né,a\n".encode("utf-16")]

# No options; CSV with labels and numbered columns; a table; paths and weights.
ROW_OPTIONS = [bytes(8), bytes([1, 0, 2, 1, 3, 0, 6, 0]),
               bytes([0, 0, 0, 0, 0, 0, 5, 0]),
               bytes([0, 0, 9, 5, 0, 6, 70, 0])]

WORKBOOK = "\0".join([
    '<r><Relationship Id="1" Type="/officeDocument" Target="/book.xml"/></r>',
    '<w><workbookPr date1904="0"/><sheet name="a" r:id="1"/>'
    '<sheet name="b" id="1" state="visible"/></w>',
    '<r><Relationship Id="1" Type="worksheet" Target="sheet"/>'
    '<Relationship Id="2" Type="styles" Target="styles"/>'
    '<Relationship Id="3" Type="sharedStrings" Target="strings"/></r>',
    '<s><numFmts><numFmt numFmtId="164" formatCode="[Red][h]:mm\\ ;0%"/>'
    '</numFmts><cellXfs><xf numFmtId="9"/><xf numFmtId="14"/>'
    '<xf numFmtId="164"/></cellXfs></s>',
    '<s><si><t>text</t></si><si><r><t>a,"b\\"_xD83D__xDE00__x000D_</t></r>'
    "<rPh><t/></rPh></si></s>",
    '<w><d><row r="2"><c t="s"><v>0</v></c><c r="C2" t="inlineStr"><is><t>'
    'label</t></is></c></row><row><c t="s"><v>1</v></c><c s="1"><v>46418.395'
    '</v></c><c s="2"><v>1.5e2</v></c></row><row><c t="b"><v>1</v></c><c><f/>'
    '</c><c><v>-0.07</v></c><c t="e"><v>#N/A</v></c></row></d></w>'])

SUGGEST = upload("suggest", top=2, skip=["1"], labeller="a", no_quotes=True,
                 format="csv")
LABELLED = upload("labelled", file_name="a.csv", text_column="2",
                  decimal_mark="comma")
LESSON = ('{"op":"learn","label":"spam","user":"u","batch":"b","id":"1",'
          '"document":"To: a\\n\\nb"}')

SEEDS = {
    "files": [MAILBOX, "0 $Junk\n", ":2,aT\n1:2,aT\nspam 1:2,aT\n",
              "9 0.5\n20 0.25\n9 30 4\n", "a@b.org # c\n*@d.org\n",
              b"\x28\xb5\x2f\xfd\x20\x01\x09\0\0a"]
    + [pack(b"text\na\n")
       for pack in (gzip.compress, bz2.compress, lzma.compress, zipped)],
    "http": [post("/v1/suggest", SUGGEST), post("/v1/labelled", LABELLED),
             post("/v1/learn", LESSON) + post("/v1/forget", '{"user":"u"}'),
             post("/checkv2?Rcpt=%3Ca+b@c%3E", "A: b\n") + post("/stat", "")],
    "json_lines": [
        SUGGEST, LABELLED, LESSON,
        '{"op":"learn","labels":["a",1],"weight":2,"document":"To: a\\n\\n"}'],
    "mbox": [MAILBOX],
    "message": MESSAGES,
    "redis": [b"[[1|2|3|4|][[1-0|[id|5|previous|4|replay|0|records|TAMISENT"
              + struct.pack("<QQ", 3, 1) + b"|]]]]chunk|",
              "[1|base|][2|new|][2||]", "[[1-0|[entries|0123456789abcdef|]]]"],
    "rows": [options + data for options in ROW_OPTIONS for data in ROWS],
    "values": [
        "($1,250.50)", "1 250,5 €", "45%", "2.5e+40", "0.25", "'=a,\"b\n",
        "['a', \"b\\\"\", 1]", '{"choices":["a,b",1]}', "1.5GiB", "7d",
        "2027-01-31T09:30:00Z", "[::1]:80,readonly", "192.0.2.0/24", "<A+b@c>",
        "unix:/a,mode=0660,group=b", "redis://a:b%41@[::1]:1/2?stream=c",
        ".INBOX.Archive.1", "kind=table\nalpha=1\nnumeric=a\npriors=a=0.5\n",
        "labels=a,b\nprotect=a=0.1\nthreshold=b=0.9\nmap-label=c,d=a\n"
        "pattern=a=b+\nprofile=text\nmax-disk=1G\n"],
    "workbook": [WORKBOOK],
}
