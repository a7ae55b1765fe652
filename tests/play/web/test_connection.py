"""A page behind a proxy, and one that is suspended and wakes. All is on the loopback address."""

import contextlib
import shutil
import ssl
import subprocess

import pytest

from tests.chromium import browser  # noqa: F401
from tests.play.web.proxy import Proxy
from tests.play.web.server import Server
from tests.play.web.visitor import DUE, RESULT, Visitor

pytestmark = pytest.mark.slow

NAME = "cards.localhost"  # Chromium takes any such name for the loopback address


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    flags = "--games", "kuhn", "--agents", "random", "--allow-host", NAME
    yield (server := Server(tmp_path_factory.mktemp("tables"), *flags))
    server.kill()


@pytest.fixture
def visit(browser):  # noqa: F811
    with contextlib.ExitStack() as pages:

        def visit(address):
            page = browser.new_page(reduced_motion="reduce", ignore_https_errors=True)
            pages.callback(page.close)
            page.set_default_timeout(300_000)
            page.clock.install(time=0)
            page.clock.pause_at(3600)
            page.goto(address)
            return Visitor(page)

        yield visit


@pytest.fixture
def tls(tmp_path):
    if not shutil.which("openssl"):
        pytest.skip("there is no openssl on PATH")
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", f"/CN={NAME}"]
    subprocess.run([*command, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    return context


def check(person):
    person.page.wait_for_selector(DUE)
    person.look()
    person.page.locator(".main button").first.click()


def test_friends_play_through_a_tls_proxy_under_the_allowed_name_only(server, visit, tls):
    with contextlib.closing(Proxy(server.port, tls)) as proxy:
        stranger = visit(f"https://other.localhost:{proxy.port}/")
        assert "--allow-host" in stranger.page.inner_text("body")

        host = visit(address := f"https://{NAME}:{proxy.port}/")
        host.page.get_by_label("Seat 2", exact=True).select_option("friend")
        host.press("Deal")
        link = host.page.get_by_label("The link for Player 2").input_value()
        assert link.startswith(f"{address}#seat/")
        friend = visit(link)
        host.page.wait_for_selector(".invitations", state="detached")
        for person in (host, friend):
            check(person)
        for person in (host, friend):
            person.page.wait_for_selector(RESULT)
        assert host.page.inner_text(".result tfoot") == friend.page.inner_text(".result tfoot")


@pytest.mark.parametrize("connection", ["kept", "closed", "lost in silence"])
def test_a_suspended_page_wakes_to_the_game_as_it_is_now(server, visit, connection):
    host = visit(f"{server.address}#seat/{server.table('kuhn', 'Mara', 'Noor')}")
    link = host.page.get_by_label("The link for Noor").input_value()
    with contextlib.closing(Proxy(server.port)) as proxy:
        page = (friend := visit(link.replace(f":{server.port}/", f":{proxy.port}/"))).page
        page.wait_for_selector(".hand .card")
        host.page.wait_for_selector(".invitations", state="detached")
        hand, debugger = friend.hand, page.context.new_cdp_session(page)

        debugger.send("Debugger.enable")
        debugger.send("Debugger.pause")  # no script of the page runs from here on
        if connection != "kept":
            proxy.lose_connections(silently=connection != "closed")
            host.page.wait_for_selector(".seat.away")
        check(host)
        host.page.wait_for_selector(DUE, state="detached")
        debugger.send("Debugger.disable")

        while not page.locator(DUE).count():
            page.clock.run_for(1000)
        assert friend.hand == hand
        page.wait_for_selector(".banner:empty ~ .notices:empty", state="attached")
        check(friend)
        host.page.wait_for_selector(RESULT)
        assert not host.page.locator(".seat.away").count()
