"""The recipes of docs/mail.md and postmaster.md, with the real programs."""

import imaplib
import json
import re
import smtplib

import pytest

from daemon import wait_until
from letters import (DOUBTFUL, HAM, SPAM, body, crlf, forged, header, padded,
                     reply, spam_probability, written_by)
from peers import boot, recipe, wait_for_port
from program import ROOT
from samples import mbox, message
from signing import signer

SCORE = "-U /run/tamis/score.sock"
TEACH = "-U /run/tamis/teach.sock"

POSTFIX_MAIN = """\
compatibility_level = 3.6
myhostname = mx.example.test
mydestination = example.test
inet_interfaces = 127.0.0.1
inet_protocols = ipv4
smtpd_peername_lookup = no
maillog_file = /var/log/postfix
alias_maps =
home_mailbox = Maildir/
local_header_rewrite_clients =
biff = no
in_flow_delay = 0
smtpd_authorized_xclient_hosts = 127.0.0.1
smtpd_sasl_type = dovecot
smtpd_sasl_path = private/auth
"""

EXIM = """\
primary_hostname = mx.example.test
local_interfaces = 127.0.0.1
keep_environment =
tls_advertise_hosts =
host_lookup =
log_file_path = /var/spool/exim4/%slog
acl_smtp_rcpt = recipient
acl_smtp_dkim = signature
acl_smtp_data = data
{address}
begin acl
recipient:
{recipient}
  accept
signature:
{signature}
  accept
data:
{acl}
  accept
begin routers
everyone:
  driver = accept
  transport = maildir
begin transports
maildir:
  driver = appendfile
  directory = /home/bob/Maildir
  maildir_format
  user = bob
begin authenticators
plain:
  driver = plaintext
  public_name = PLAIN
  server_prompts = :
  server_condition = ${{if eq{{$auth3}}{{secret}}}}
"""

DOVECOT = """\
protocols = imap
listen = 127.0.0.1
ssl = no
log_path = /var/log/dovecot
namespace inbox {
  inbox = yes
  mailbox Ablage {
    special_use = \\Archive
  }
}
!include_try conf.d/*.conf
"""

DOVECOT_23 = """\
mail_location = maildir:~/Maildir
passdb {
  driver = static
  args = password=secret
}
userdb {
  driver = passwd
}
"""

DOVECOT_24 = """\
dovecot_config_version = 2.4.0
dovecot_storage_version = 2.4.0
mail_driver = maildir
mail_path = ~/Maildir
passdb static {
  password = secret
}
userdb passwd {
}
"""

# The modules that the recipes name, and nothing that would use the network.
RSPAMD = """\
options {
  pidfile = "/run/rspamd/pid";
  filters = "dkim";
  url_tld = "/etc/rspamd/suffixes";
  disable_hyperscan = true;
  disable_monitoring = true;
  dns {
    nameserver = ["127.0.0.1:53"];
    timeout = 0.1s;
    retransmits = 1;
    fake_records = [
      { name = "example.org"; type = "txt";
        replies = ["v=spf1 ip4:192.0.2.1 -all"]; },
      { name = "_dmarc.example.org"; type = "txt";
        replies = ["v=DMARC1; p=none"]; }
    ];
  }
}
logging { type = "file"; filename = "/run/rspamd/log"; level = "info"; }
actions { reject = 15; add_header = 5; }
modules {
  path = "$PLUGINSDIR/spf.lua";
  path = "$PLUGINSDIR/dmarc.lua";
  path = "$PLUGINSDIR/milter_headers.lua";
  path = "$PLUGINSDIR/external_services.lua";
}
spf { }
dkim { }
dmarc { }
group "policies" { symbols { R_SPF_FAIL { weight = 6; } } }
.include "$CONFDIR/modules.d/milter_headers.conf"
.include "$CONFDIR/modules.d/external_services.conf"
worker "normal" { bind_socket = "127.0.0.1:11333"; count = 1; }
worker "rspamd_proxy" {
  bind_socket = "127.0.0.1:11332";
  count = 1;
  milter = true;
  upstream "local" { default = true; hosts = "127.0.0.1:11333"; }
}
"""


@pytest.fixture
def machine(tamis):
    with boot(tamis) as machine:
        machine.learn()
        yield machine


def send(*letters, login=False, client=None, to="bob@example.test"):
    with smtplib.SMTP("127.0.0.1", 25, "client.example.org", 60) as smtp:
        if client:
            assert smtp.docmd("XCLIENT", f"ADDR={client}")[0] == 220
        if login:
            smtp.login("bob", "secret")
        for letter in letters:
            smtp.sendmail("alice@example.org", to, crlf(letter))


def newsletter(number):
    return written_by("News <news@example.org>", message("ham", 500 + number))


def status_on_delivery(machine, letter, client=None):
    send(letter, client=client)
    return header(machine.delivered(), "X-Tamis-Status")


def site_recipe(heading):
    """The blocks of a recipe, with the name of the tests' mail server."""
    return [block.replace("mx.example.org", "mx.example.test")
            .replace(r"mx\.example\.org", r"mx\.example\.test")
            for block in recipe(heading)]


def for_dovecot(machine, old, new):
    """What suits the machine's version: 2.3, or a later one."""
    version = machine.run("dovecot --version").out
    return old if version.startswith("2.3") else new


def configure_dovecot(machine, more):
    start = for_dovecot(machine, DOVECOT_23, DOVECOT_24)
    machine.write("/etc/dovecot/dovecot.conf", start + DOVECOT + more)


def start_dovecot(machine, more=""):
    configure_dovecot(machine, more)
    machine.run("dovecot")
    wait_for_port(143)


def start_postfix(machine, more=""):
    machine.write("/etc/postfix/main.cf", POSTFIX_MAIN + more)
    # Debian's own services, with smtpd in a chroot.
    machine.run("cp /usr/share/postfix/master.cf.dist /etc/postfix/master.cf\n"
                "install -d -o postfix /var/lib/postfix\n"
                "postfix start\n" + recipe("Connect Postfix")[0])


def start_rspamd(machine, more=""):
    machine.write("/etc/rspamd/rspamd.conf", RSPAMD + more)
    # It would take many seconds to compile the real list.
    machine.write("/etc/rspamd/suffixes", "org\nnet\ntest\n")
    machine.run("install -d -o nobody /run/rspamd /var/lib/rspamd\n"
                "rspamd -u nobody -g nobody")
    wait_for_port(11332)
    wait_until(lambda: machine.run("rspamc -h 127.0.0.1:11333", HAM,
                                   code=None).returncode == 0)


def start_exim(machine, address, recipient="", signature=""):
    machine.write("/etc/exim4/exim4.conf",
                  EXIM.format(address=address, acl=recipe("Exim")[1],
                              recipient=recipient, signature=signature))
    machine.run("install -d -o Debian-exim /var/spool/exim4 /run/exim4\n"
                "chmod u+s /usr/sbin/exim4\n"
                "exim4 -bd")
    wait_for_port(25)


def test_the_postmasters_first_steps(machine):
    machine.run(f"rm -r {machine.MODEL}\n"
                f"tamis init -m {machine.MODEL} --profile mail")
    for folder, label, count in (("", "ham", 60), (".Junk", "spam", 20)):
        cur = machine.path(f"/home/bob/Maildir/{folder}/cur")
        cur.mkdir(parents=True)
        for number in range(count):
            (cur / f"{number}:2,S").write_bytes(message(label, number))
    machine.write("spam.eml", SPAM)
    machine.write("wanted.eml", HAM)
    with machine.serve():
        out = machine.run(recipe("Teach it your mail")[0]).out
        assert re.search("^status +ready$", out, re.M)
        wait_until(lambda: "X-Spam-Flag: YES" in machine.run(
            recipe("Check that it works")[0]).out)
        said = machine.run(f"export TAMIS_MODEL={machine.MODEL}\n"
                           "tamis learn --label spam --user bob spam.eml\n"
                           + recipe("Undo a mistake")[0]).stderr
    assert b"spam: 1 forgotten" in said and b"ham: 60 forgotten" in said
    assert machine.lessons() == {"ham": 61, "spam": 21}


def test_postfix_marks_mail(machine):
    start_postfix(machine)
    with machine.serve("max-message-size = 1M\n") as daemon:
        send(forged(SPAM))
        letter = machine.delivered()
        assert header(letter, "X-Spam-Flag") == "YES"
        assert header(letter, "X-Tamis-Status") == "sure"
        assert b"forged" not in letter and body(letter) == body(SPAM)

        send(forged(HAM))
        letter = machine.delivered()
        assert header(letter, "X-Spam-Flag") is None
        assert header(letter, "X-Spam-Status").split()[3] == "tests=TAMIS_HAM"

        for sent in (DOUBTFUL, padded(DOUBTFUL, 300_000)):
            send(sent)
            assert (header(machine.delivered(), "X-Spam-Probability")
                    == spam_probability(machine.score(sent)))

        large = padded(SPAM, 2 << 20)
        send(forged(large))
        letter = machine.delivered()
        assert header(letter, "X-Spam-Flag") == "YES"
        assert b"forged" not in letter and body(letter) == body(large)
    assert re.search(r"verdict via=milter queue=\w+ ", daemon.log())

    send(SPAM)  # The daemon is down.
    assert body(machine.delivered()) == body(SPAM)


def test_postfix_rejects_or_holds_only_sure_spam(machine):
    start_postfix(machine)
    with machine.serve("milter-action = reject\n"):
        with smtplib.SMTP("127.0.0.1", 25, "client.example.org", 60) as smtp:
            envelope = "alice@example.org", "bob@example.test"
            with pytest.raises(smtplib.SMTPDataError) as refusal:
                smtp.sendmail(*envelope, crlf(SPAM))
            smtp.sendmail(*envelope, crlf(HAM))
        assert refusal.value.args == (550, b"5.7.1 Message refused as spam")
        assert body(machine.delivered()) == body(HAM)

    with machine.serve("milter-action = quarantine\n"):
        send(SPAM, HAM)
        assert body(machine.delivered()) == body(HAM)
        queue = map(json.loads, machine.run("postqueue -j").out.splitlines())
        (held,) = [each for each in queue if each["queue_name"] == "hold"]
        machine.run(f"postsuper -H {held['queue_id']}; postqueue -f")
        assert header(machine.delivered(), "X-Spam-Flag") == "YES"


def test_postfix_leaves_authenticated_mail_unmarked_and_trusts_replies(
        machine):
    start_postfix(machine, "smtpd_sasl_auth_enable = yes\n"
                  "virtual_alias_maps =\n"
                  " inline:{ann@example.net=bob@example.test}\n")
    start_dovecot(machine, "service auth {\n"
                  "unix_listener /var/spool/postfix/private/auth {\n"
                  "mode = 0666\n}\n}\n")
    with machine.serve("milter-action = reject\n"):
        send(forged(SPAM).replace(b"1000.spam@example.net", b"1@example.test"),
             login=True, to="ann@example.net")
        assert not re.search(rb"(?i)x-spam|x-tamis", machine.delivered())

    with machine.serve("milter-action = reject\n") as daemon:
        with pytest.raises(smtplib.SMTPDataError):
            send(reply("eve@example.net", 1))
        assert status_on_delivery(
            machine, reply("ann@example.net", 1)) == "trusted"
    assert "lesson" not in daemon.log()

    with machine.serve("learn-replies = true\n"):
        send(reply("ann@example.net", 1))
        letter = machine.delivered()
    assert machine.lessons() == {"ham": 81, "spam": 80}
    machine.run(f"tamis learn -m {machine.MODEL} --label spam -", letter)
    assert machine.lessons() == {"ham": 80, "spam": 81}


def test_a_chain_of_milters_with_rspamd(machine):
    start_rspamd(machine)
    start_postfix(machine)
    machine.run(recipe("After Rspamd")[0])
    with machine.serve():
        send(HAM, client="192.0.2.66")  # SPF fails.
        letter = machine.delivered()
        assert header(letter, "X-Spam") == "Yes"
        assert header(letter, "X-Spam-Flag") is None

        send(forged(SPAM), client="192.0.2.1")
        letter = machine.delivered()
        assert header(letter, "X-Spam") is None
        assert header(letter, "X-Spam-Flag") == "YES"


def test_rspamd_vouches_for_a_listed_sender(machine):
    def status(letter, client):
        return status_on_delivery(machine, letter, client)

    senders, settings = site_recipe("Senders that are never flagged")
    postfix, rspamd, _ = site_recipe("A verifier for Postfix")
    machine.write("/etc/tamis/never-flag", senders)
    machine.write("/etc/rspamd/local.d/milter_headers.conf", rspamd)
    start_postfix(machine)
    machine.run(recipe("After Rspamd")[0] + postfix)
    letter = b"From: alice@example.org\n" + SPAM.partition(b"\n")[2]
    forgery = (b"Authentication-Results:\n MX.example.test;\n"
               b" dmarc=pass header.from=example.org\n" + letter)
    with machine.serve(settings):
        # Rspamd is down.
        assert status(forgery, "192.0.2.66").startswith("sure (")
        start_rspamd(machine)
        assert status(forgery, "192.0.2.66").startswith("sure (")
        assert status(letter, "192.0.2.1") == "trusted"


def check_verifier(sign, is_trusted):
    """Only example.org has a DMARC policy."""
    for domain in ("example.org", "example.net"):
        letter = written_by(f"alice@{domain}")
        forgery = (f"Authentication-Results: mx.example.test; dkim=pass "
                   f"header.d={domain}\n").encode()
        assert is_trusted(sign(letter, domain))
        assert not is_trusted(forgery + letter)
        assert not is_trusted(forgery + sign(letter, domain) + b"more\n")
    assert not is_trusted(sign(letter, "example.org"))


@pytest.mark.parametrize("job_ids", [False, True])
def test_opendkim_and_opendmarc_vouch_for_a_listed_sender(
        machine, tmp_path, job_ids):
    _, settings = site_recipe("Senders that are never flagged")
    postfix, _, verifiers = site_recipe("A verifier for Postfix")
    machine.write("/etc/tamis/never-flag", "example.org\nexample.net\n")
    machine.write("/etc/opendkim.conf", "Mode v\nNameservers 127.0.0.1\n")
    machine.write("/etc/opendmarc.conf", f"AuthservIDWithJobID {job_ids}\n")
    start_postfix(machine)
    with signer(machine, tmp_path) as sign, machine.serve(settings):
        machine.run(postfix + re.sub("systemctl .*", "opendkim; opendmarc",
                                     verifiers))
        wait_for_port(8891)
        wait_for_port(8893)
        send(sign(written_by("alice@example.net"), "example.net"),
             client="192.0.2.1")
        assert re.search(rb"(?s)mx.example.test%s; dmarc=none.*dkim=pass"
                         % (rb"/\w+" * job_ids), machine.delivered())
        check_verifier(sign, lambda letter: status_on_delivery(
            machine, letter, "192.0.2.1") == "trusted")


def test_exim_vouches_for_a_listed_sender(machine, tmp_path):
    def is_trusted(letter):
        send(letter)
        return "TAMIS_TRUSTED" in header(machine.delivered(), "X-Spam-Report")

    _, settings = site_recipe("Senders that are never flagged")
    machine.write("/etc/tamis/never-flag", "example.org\nexample.net\n")
    with signer(machine, tmp_path) as sign, machine.serve(settings):
        start_exim(machine, recipe("Exim")[0],
                   *site_recipe("A verifier for Exim"))
        check_verifier(sign, is_trusted)


def rspamd_symbols(machine, letter, words=""):
    return json.loads(machine.run(f"rspamc -h 127.0.0.1:11333 --json {words}",
                                  letter).out)["symbols"]


def test_tamis_as_a_symbol_in_rspamd(machine):
    def points(letter, words=""):
        return rspamd_symbols(machine, letter, words)["TAMIS"]["score"]

    machine.write("/usr/share/tamis/rspamd/tamis.lua",
                  (ROOT / "packaging/rspamd/tamis.lua").read_text())
    machine.write("/etc/rspamd/rspamd.local.lua",
                  recipe("As a symbol in Rspamd")[0])
    machine.run(f"tamis learn -m {machine.MODEL} --label spam --user bob -",
                newsletter(0))
    # Rspamd's own rules, which are slow to load, end by loading that file.
    start_rspamd(machine, 'lua = "/etc/rspamd/rspamd.local.lua";\n')
    assert "TAMIS" not in rspamd_symbols(machine, SPAM)  # The daemon is down.
    with machine.serve("own-headers = true\n"):
        for letter in (forged(SPAM), HAM, DOUBTFUL, padded(SPAM, 1 << 20)):
            said = machine.run(f"spamc {SCORE} -s 9000000 -c", letter, None)
            assert points(letter) == pytest.approx(
                float(said.out.partition("/")[0]))
        assert points(HAM) < -1 and points(SPAM) >= 5
        assert points(newsletter(1), "--rcpt bob@example.test") >= 5
        assert points(newsletter(1), "--rcpt bob@a --rcpt ann@a") < 2


def test_rspamds_connector_for_spamassassin(machine):
    def symbols(letter):
        return rspamd_symbols(machine, letter)

    machine.write("/etc/rspamd/local.d/external_services.conf",
                  'tamis { type = "spamassassin"; symbol = "TAMIS"; '
                  'score = 1.0; servers = "/run/tamis/score.sock"; }')
    with machine.serve():
        start_rspamd(machine)
        points = machine.run(f"spamc {SCORE} -c", SPAM, code=1).out[:3]
        decoy = (b"Old-X-Spam-Status: No, score=-1.0 required=5.0 tests=A "
                 b"autolearn=no\n")
        for letter in (SPAM, decoy + forged(SPAM)):
            symbol = symbols(letter)["TAMIS"]
            assert symbol["options"] == ["TAMIS_SPAM"]
            assert symbol["score"] == pytest.approx(float(points))
        assert not any(name.startswith("TAMIS") for name in symbols(HAM))


@pytest.mark.parametrize("block", [0, 2], ids=["spamd", "rspamd"])
def test_exim(machine, block):
    start_exim(machine, recipe("Exim")[block])
    with machine.serve("max-message-size = 1M\n"):
        send(forged(SPAM))
        letter = machine.delivered()
        assert header(letter, "X-Spam-Flag") == "YES"
        assert 5 <= float(header(letter, "X-Spam-Score")) < 10
        assert b"forged" not in letter

        send(forged(HAM))
        letter = machine.delivered()
        assert header(letter, "X-Spam-Flag") is None
        assert "TAMIS_HAM: sure" in header(letter, "X-Spam-Report")

        # What Exim has scanned includes its own Received header.
        send(DOUBTFUL)
        letter = machine.delivered()
        assert (f"spam probability {spam_probability(machine.score(letter))}"
                in header(letter, "X-Spam-Report"))

        send(padded(SPAM, 8 << 20))
        assert float(header(machine.delivered(), "X-Spam-Score")) > 0

        send(SPAM, login=True)
        assert b"X-Spam" not in machine.delivered()

        machine.run(f"spamc {TEACH} -u bob -L spam", newsletter(0))
        for user, flag in (("bob", "YES"), ("ann", None)):
            send(newsletter(1), to=f"{user}@example.test")
            assert header(machine.delivered(), "X-Spam-Flag") == flag

    send(forged(SPAM))  # The daemon is down.
    assert b"X-Spam" not in machine.delivered()


def test_spamc_scores(machine):
    def spamc(flags, letter, code=0):
        return machine.run(f"spamc -x {SCORE} {flags}", letter, code).stdout

    with machine.serve("max-message-size = 1M\n"):
        spamc("-K", b"")
        assert re.fullmatch(rb"[5-9]\.\d/5\.0\n", spamc("-c", SPAM, code=1))
        assert re.fullmatch(rb"-\d\.\d/5\.0\n", spamc("-c", HAM))
        assert spamc("-y", SPAM).strip() == b"TAMIS_SPAM"
        assert b"TAMIS_HAM: sure" in spamc("-R", HAM)
        assert b"TAMIS_SPAM: sure" in spamc("-r", SPAM)
        assert spamc("-r", HAM) == b""
        spamc("-E", SPAM, code=1)

        for letter in (DOUBTFUL, crlf(DOUBTFUL), forged(DOUBTFUL),
                       b"From alice Mon Jan  4 09:00:00 2027\n" + DOUBTFUL):
            marked = spamc("", letter)
            assert marked == spamc("--headers", letter)
            assert marked == machine.run(f"tamis filter -m {machine.MODEL}",
                                         letter).stdout
            assert (header(marked, "X-Spam-Probability")
                    == spam_probability(machine.score(DOUBTFUL)))

        large = padded(SPAM, 4 << 20)
        marked = spamc("-s 9000000", forged(large))
        assert header(marked, "X-Spam-Flag") == "YES"
        assert marked.endswith(large)
        spamc("-s 9000000 -c", large, code=1)


def test_spamc_teaches(machine):
    def tell(flags, letter=SPAM, code=0, user="root"):
        return machine.run(f"spamc {flags}", letter, code, user).out

    with machine.serve(recipe("spamc")[1]):
        machine.write("message.eml", SPAM)
        assert "successfully" in machine.run(recipe("spamc")[0]).out
        marked = machine.path("/home/bob/marked.eml").read_bytes()
        assert header(marked, "X-Spam-Flag") == "YES"
        assert "already" in tell(f"{TEACH} -L spam", crlf(marked))
        assert machine.lessons() == {"ham": 80, "spam": 81}

        assert "successfully" in tell("-L ham")  # At spamd's own address.
        tell(f"{SCORE} -L spam", code=74)
        tell(f"{TEACH} -L spam --connect-retries 1", code=77, user="bob")
        assert machine.lessons() == {"ham": 81, "spam": 80}

        assert "successfully" in tell(f"{TEACH} -L forget")
        assert "already" in tell(f"{TEACH} -L forget")
        assert machine.lessons() == {"ham": 80, "spam": 80}


def test_rspamc(machine):
    def rspamc(words, letter=b"", code=0):
        return machine.run(f"rspamc -h 127.0.0.1:11333 {words}", letter,
                           code).out

    with machine.serve("listen = 127.0.0.1:11333\nmax-message-size = 1M\n"):
        expected = machine.score(DOUBTFUL)["probabilities"]["spam"]
        for flags in ("--json", "--json -z"):
            reply = json.loads(rspamc(flags, DOUBTFUL))
            assert reply["spam_probability"] == pytest.approx(expected,
                                                              abs=1e-6)
            assert "TAMIS_SPAM" in rspamc(flags, padded(SPAM, 8 << 20))
        assert "Spam: false" in rspamc("", HAM)
        assert "X-Spam: yes" in rspamc("--mime", SPAM)

        machine.write("message.eml", SPAM)
        out = machine.run(recipe("rspamc")[0]).out
        for line in ("Spam: true", "Symbol: TAMIS_SPAM", "success = true",
                     "Messages scanned: 7", "Messages learned: 161"):
            assert line in out

        password = f'-P "$(cat {machine.MODEL}/token)"'
        rspamc("learn_ham", SPAM, code=1)
        rspamc("-P wrong learn_ham", SPAM, code=1)
        rspamc(f"{password} learn_spam", SPAM)
        assert machine.lessons() == {"ham": 80, "spam": 81}
        rspamc(f"{password} -z learn_ham", SPAM)
        assert machine.lessons() == {"ham": 81, "spam": 80}


def test_dovecot_learns_from_moves(machine):
    def move(source, target):
        imap.select(source)
        (uid,) = imap.uid("SEARCH", "ALL")[1][0].split()
        assert imap.uid("MOVE", uid, target)[0] == "OK"

    install = for_dovecot(
        machine, *recipe("Connect the Junk folder")[0].splitlines()[:2])
    machine.run("mkdir /etc/dovecot/conf.d\n" + install)
    start_dovecot(machine)
    log = machine.path("/var/log/dovecot")
    with imaplib.IMAP4("127.0.0.1", timeout=60) as imap:
        imap.login("bob", "secret")
        keeping = ("INBOX", "Archive", "Archives.2027", "Ablage")
        others = ("Trash", "Papierkorb", "Archive.Old")
        for folder in ("Junk", *keeping[1:], *others):
            imap.create(folder)
        with machine.serve():
            # It is larger than spamc sends by default.
            imap.append("INBOX", None, None, padded(SPAM, 1 << 20))
            move("INBOX", "Junk")
            assert machine.lessons() == {"ham": 80, "spam": 81}
            for folder in keeping + others:
                move("Junk", folder)
                assert machine.lessons()["ham"] == 80 + (
                    folder in keeping), log.read_text()
                move(folder, "Junk")
            move("Junk", "Trash")
            assert machine.lessons() == {"ham": 80, "spam": 81}
            imap.append("Junk", None, None, DOUBTFUL)
            assert machine.lessons() == {"ham": 80, "spam": 82}
            assert "Error" not in log.read_text()

        move("Junk", "INBOX")  # The daemon is down.
        wait_until(lambda: "tamis-learn" in log.read_text())
    machine.run(f"tamis forget -m {machine.MODEL} --user bob")
    assert machine.lessons() == {"ham": 80, "spam": 80}


def test_a_users_moves_in_dovecot_decide_their_mail_in_postfix(machine):
    def deliver(letter, to="Bob+news@example.test"):
        """Whether it is flagged. Ann's mail goes to Bob's inbox too."""
        def uids():
            imap.select("INBOX")
            return set(imap.uid("SEARCH", "ALL")[1][0].split())

        before = uids()
        send(letter, to=to)
        (uid,) = wait_until(lambda: uids() - before)
        return uid, b"X-Spam-Flag" in imap.uid("FETCH", uid, "RFC822")[1][0][1]

    install = for_dovecot(
        machine, *recipe("Connect the Junk folder")[0].splitlines()[:2])
    machine.run("mkdir /etc/dovecot/conf.d\n" + install)
    start_dovecot(machine)
    start_postfix(machine, "recipient_delimiter = +\nvirtual_alias_maps =\n"
                  " inline:{ann@example.test=bob@example.test}\n")
    for number in range(100, 150):
        machine.write(f"known/{number}.eml", newsletter(number))
    machine.run(f"tamis learn -m {machine.MODEL} --label ham known")
    with imaplib.IMAP4("127.0.0.1", timeout=60) as imap, machine.serve():
        imap.login("bob", "secret")
        imap.create("Junk")
        for uid, flagged in [deliver(newsletter(n)) for n in range(3)]:
            assert not flagged and imap.uid("MOVE", uid, "Junk")[0] == "OK"
        later = list(map(newsletter, range(3, 13)))
        assert sum(deliver(letter)[1] for letter in later) >= 9
        assert not any(deliver(letter, "ann@example.test")[1]
                       for letter in later)
        assert not deliver(HAM)[1]

        shop = [written_by("shop@example.net", message("spam", number))
                for number in range(500, 504)]
        uid, flagged = deliver(shop[0])
        assert flagged and imap.uid("MOVE", uid, "Junk")[0] == "OK"
        imap.select("Junk")
        assert imap.uid("MOVE", "*", "INBOX")[0] == "OK"
        assert not any(deliver(letter)[1] for letter in shop[1:])
        assert deliver(SPAM)[1]


LZ4 = ("mail_plugins = zlib\nplugin {\nzlib_save = lz4\n}\n",
       "mail_plugins = mail_compress\nmail_compress_write_method = lz4\n")
ENCRYPTED = ("mail_plugins = mail_crypt\nplugin {\n"
             "mail_crypt_save_version = 2\n"
             "mail_crypt_global_private_key = </etc/key\n"
             "mail_crypt_global_public_key = </etc/key.pub\n}\n",
             "mail_plugins = mail_crypt\n"
             "crypt_global_public_key_file = /etc/key.pub\n"
             "crypt_global_private_key main {\n"
             "crypt_private_key_file = /etc/key\n}\n")


@pytest.mark.parametrize("name, settings", [
    *((box, (f"mail_location = {box}:~/Maildir\n", f"mail_driver = {box}\n"))
      for box in ("mdbox", "sdbox")),
    ("LZ4", LZ4), ("encrypted", ENCRYPTED)])
def test_dovecots_own_formats_are_named_and_exported(machine, name, settings):
    machine.run("openssl ecparam -name prime256v1 -genkey | openssl pkey "
                "> /etc/key\nopenssl pkey -in /etc/key -pubout > /etc/key.pub")
    start_dovecot(machine, for_dovecot(machine, *settings))
    for number in range(3):
        machine.run("doveadm save -u bob", message("ham", 100 + number))
    said = machine.run("tamis learn -m new --label ham Maildir",
                       code=65).stderr
    assert name.encode() in said and b"doveadm backup" in said
    assert not machine.path("/home/bob/new").exists()

    (commands,) = recipe("Mail in Dovecot's own formats")
    old, new, export = commands.split("\n", 2)
    machine.run(for_dovecot(machine, old, new) + "\n" + export)
    assert machine.lessons() == {"ham": 83, "spam": 80}


def set_up_procmail(machine):
    machine.write("~/.procmailrc", "DEFAULT=$HOME/Maildir/\n"
                  + recipe("procmail")[0], "bob")
    return "procmail -f alice@example.org"


def set_up_maildrop(machine):
    machine.write("~/.mailfilter", 'DEFAULT="$HOME/Maildir/"\n'
                  + recipe("maildrop")[0], "bob", "600")
    return "maildrop"


def set_up_sieve(machine):
    program, *settings, script = recipe("Sieve")
    machine.write("/usr/local/lib/sieve/tamis", program, mode="755")
    configure_dovecot(machine, for_dovecot(machine, *settings))
    machine.write("~/.dovecot.sieve", script, "bob")
    return "/usr/lib/dovecot/dovecot-lda -o log_path= -o mail_plugins=sieve"


@pytest.mark.parametrize(
    "set_up", [set_up_procmail, set_up_maildrop, set_up_sieve])
def test_delivery_agents(machine, set_up):
    def deliver(letter, folder=""):
        machine.run(agent, letter, user="bob")
        return machine.delivered(f"/home/bob/Maildir/{folder}")

    agent = set_up(machine)
    machine.run("for name in Maildir Maildir/.Junk; do "
                "mkdir -p $name/cur $name/new $name/tmp; done", user="bob")
    letter = deliver(forged(SPAM))
    assert (header(letter, "X-Tamis-Status")
            == "unscanned (the model is missing)")
    assert b"forged" not in letter and body(letter).startswith(body(SPAM))

    machine.learn("~/.tamis", "bob")
    assert header(deliver(SPAM, ".Junk"), "X-Spam-Flag") == "YES"
    assert header(deliver(b"X-Spam-Flag: YES\n" + HAM), "X-Spam-Flag") is None
    assert (header(deliver(DOUBTFUL), "X-Spam-Probability")
            == spam_probability(machine.score(DOUBTFUL, ".tamis")))


def test_sieve_files_marked_spam(machine):
    agent = set_up_sieve(machine)
    machine.write("~/.dovecot.sieve", recipe("Connect the Junk folder")[1],
                  "bob")
    marked = machine.run(f"tamis filter -m {machine.MODEL}", SPAM).stdout
    machine.run(agent, marked, user="bob")
    assert body(machine.delivered("/home/bob/Maildir/.Junk")) == body(SPAM)


def test_moving_from_another_filter(machine):
    old = "X-Spam-Flag: YES\nX-Bogosity: Spam, spamicity=1.000000\n"
    machine.run("mkdir -p Maildir/new Maildir/.Junk/new", user="bob")
    machine.write("Maildir/cur/1:2,S", HAM, "bob")
    machine.write("Maildir/.Junk/cur/2:2,", message("spam", 0, old), "bob")
    machine.write("mail/spam.mbox", mbox("spam", range(3)), "bob")
    machine.run(recipe("Moving from another filter")[0], user="bob")
    assert machine.lessons(".tamis") == {"ham": 1, "spam": 3}
