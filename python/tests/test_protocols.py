"""What HTTP, curl, botocore and the services of buckets ask of a client."""

import base64
import email.utils
import itertools
import json
import os
import shutil
import ssl
import subprocess
import sys
import time

import pytest
from serving import Server
from sources import batches, epoch, loader_of

import recfeed


def count(url, patience=2):
    return len(recfeed.Reader(url, patience=patience))


def test_all_lawful_answers_are_read(server, stored):
    def in_chunks(request):
        if request.path.endswith(".idx"):
            text = (stored / "a.idx").read_bytes()
            request.wfile.write(
                b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n" % (len(text), text)
            )
            raise ConnectionError

    server.longest_answer, server.fault = 1500, in_chunks
    server.etag_mark = lambda first: "W/" if first == 0 else ""
    assert batches(f"{server.url}/a.rec") == batches(stored / "a.rec")


@pytest.mark.parametrize("header", ["RateLimit", "Retry-After", "date"])
def test_a_pause_that_the_server_names_is_kept_although_it_is_longer_than_the_patience(server, header):
    def limit(_):
        times.append(time.monotonic())
        date = email.utils.formatdate(time.time() + 2, usegmt=True)
        named = {
            "RateLimit": {"RateLimit": '"api";r=0;t=0'},
            "Retry-After": {"Retry-After": 1},
            "date": {"Retry-After": date},
        }
        return (429, b"", named[header]) if len(times) == 1 else None

    times, server.fault = [], limit
    assert count(f"{server.url}/a.rec", patience=0.3) == 200
    assert times[1] - times[0] > 0.9


def test_pauses_without_end_are_an_outage(server):
    server.fault = lambda _: (503, b"", {"Retry-After": 1})
    with pytest.raises(ConnectionError, match="503"):
        count(f"{server.url}/a.rec", patience=0.5)
    server.fault = lambda _: (429, b"", {"Retry-After": 86400})
    with pytest.raises(ConnectionError, match="asks for a pause of 86400 s"):
        count(f"{server.url}/a.rec")


def test_a_signed_redirect_is_used_until_it_expires_and_gets_no_secret(server, stored):
    def redirect(request):
        if request.headers["Authorization"] != secret:
            return 401
        if request.path.startswith("/latest"):
            return 307, b"", {"Location": server.url + request.path.replace("/latest", "/v2")}
        return 302, b"", {"Location": f"{store.url}{request.path.removeprefix('/v2')}?signature={valid}"}

    secrets = {"me:w%40rd": f"Basic {base64.b64encode(b'me:w@rd').decode()}", "Bearer:token": "Bearer token"}
    for user, secret in secrets.items():  # noqa: B007
        with Server(stored) as store:
            valid, server.fault = 1, redirect
            store.fault = lambda request: None if request.path.endswith(f"={valid}") else 403  # noqa: B023
            options = {"sampler": range(0, 200, 2), "shuffle": None}
            loader = loader_of(server.url.replace("//", f"//{user}@") + "/latest/a.rec", **options)
            server.requests.clear()
            first = epoch(loader)
            assert not server.requests
            valid = 2
            assert first + epoch(loader) == batches(stored / "a.rec", **options)
            assert len(server.requests) == 2 and not any("Authorization" in headers for headers in store.requests)


def test_an_address_that_is_good_for_one_request_works(server, stored):
    def once(request):
        path, _, ticket = request.path.partition("?")
        if not ticket:
            unused.add(ticket := str(next(tickets)))
            return 302, b"", {"Location": f"{path}?{ticket}"}
        try:
            unused.remove(ticket)
        except KeyError:
            return 403

    unused, tickets, server.fault = set(), itertools.count(), once
    assert batches(f"{server.url}/a.rec") == batches(stored / "a.rec")


def test_proxy_variables_mean_what_they_do_to_curl(server, stored, monkeypatch):
    with Server(stored) as proxy, Server(stored) as closed:
        closed.fault = lambda _: 403
        for variables, is_used in [
            ({"https_proxy": closed.url, "HTTP_PROXY": closed.url}, False),
            ({"http_proxy": closed.url, "no_proxy": "localhost, 127.0.0.1"}, False),
            ({"http_proxy": closed.url, "NO_PROXY": "127.0.0.0/8"}, False),
            ({"ALL_PROXY": closed.url, "no_proxy": "*"}, False),
            ({"http_proxy": proxy.url, "all_proxy": closed.url.replace("http", "socks5h")}, True),
            ({"all_proxy": proxy.url.removeprefix("http://")}, True),
        ]:
            with monkeypatch.context() as patch:
                for name, value in variables.items():
                    patch.setenv(name, value)
                proxy.requests.clear()
                assert (count(f"{server.url}/a.rec"), bool(proxy.requests)) == (200, is_used), variables


@pytest.mark.skipif(not shutil.which("openssl"), reason="it makes certificates")
def test_the_bundle_of_aws_holds_for_buckets_alone(server, stored, monkeypatch, tmp_path):
    key = "-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes"
    script = f"""
        for name in ours other; do openssl req -x509 {key} -keyout $name.key -out $name.pem -subj /CN=$name; done
        openssl req -new {key} -keyout own.key -subj /CN=own -addext subjectAltName=IP:127.0.0.1 |
        openssl x509 -req -CA ours.pem -CAkey ours.key -copy_extensions copy -out own.pem"""
    subprocess.run(script, shell=True, check=True, capture_output=True, cwd=tmp_path)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "own.pem", tmp_path / "own.key")
    for name in "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "SSL_CERT_DIR":
        monkeypatch.delenv(name, raising=False)
    with Server(stored, tls) as secure:
        monkeypatch.setenv("AWS_ENDPOINT_URL", secure.url)
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ours.pem"))
        assert count("s3://bucket/a.rec") == 200
        monkeypatch.setenv("AWS_CA_BUNDLE", str(tmp_path / "other.pem"))
        assert count(f"{secure.url}/a.rec") == 200
        with pytest.raises(OSError, match="certificate.*those in AWS_CA_BUNDLE"):
            count("s3://bucket/a.rec")


def test_an_error_has_the_services_code_and_a_passing_one_is_tried_again(server):
    def refusal(code):
        return 400, f"<Error><Code>{code}</Code><Message>secret</Message></Error>".encode()

    server.fault = lambda _: refusal("ExpiredToken")
    with pytest.raises(OSError, match=r"400 Bad Request \(ExpiredToken\)$"):
        count("s3://bucket/a.rec")
    refusals = [refusal("RequestTimeout")]
    server.fault = lambda _: refusals and refusals.pop()
    assert count("s3://bucket/a.rec") == 200


def test_a_cut_listing_is_refused(server):
    page = b"<ListBucketResult><IsTruncated>true</IsTruncated><NextMarker>a.rec</NextMarker></ListBucketResult>"
    server.fault = lambda request: "list-type" in request.path and (200, page)
    with pytest.raises(OSError, match="listing.*cuts it short"):
        count("s3://bucket/")


def test_each_setting_of_aws_is_taken_by_itself(server, monkeypatch, tmp_path):
    (tmp_path / "config").write_text(
        f"[default]\nregion=own-1\nservices=own\n[services own]\ns3=\n  endpoint_url={server.url}\n"
    )
    monkeypatch.delenv("AWS_ENDPOINT_URL")
    monkeypatch.setenv("AWS_REQUEST_PAYER", "requester")
    monkeypatch.setenv("AWS_SESSION_TOKEN", "")
    # A request that missed the endpoint would end here.
    monkeypatch.setenv("https_proxy", server.url)
    assert count("s3://bucket/a.rec") == 200
    headers = server.requests[-1]
    assert "Credential=dummy/" in headers["Authorization"] and "/own-1/" in headers["Authorization"]
    assert headers["x-amz-request-payer"] == "requester" and "x-amz-security-token" not in headers


def test_a_bucket_is_asked_in_its_own_region_and_china_has_its_own_hosts(server, monkeypatch):
    moved = 301, b"", {"x-amz-bucket-region": "eu-north-1"}
    server.fault = lambda request: None if "/eu-north-1/" in request.headers["Authorization"] else moved
    assert count("s3://bucket/a.rec") == 200

    hosts = set()
    server.fault = lambda proxied: hosts.add(proxied.path) or 403
    monkeypatch.delenv("AWS_ENDPOINT_URL")
    monkeypatch.setenv("https_proxy", server.url)
    monkeypatch.setenv("AWS_REGION", "cn-north-1")
    with pytest.raises(OSError):
        count("s3://bucket/a.rec", patience=0.2)
    assert hosts == {"bucket.s3.cn-north-1.amazonaws.com.cn:443"}


@pytest.mark.parametrize("service", ["container", "machine"])
def test_a_look_up_of_keys_that_has_failed_is_made_again(server, stored, monkeypatch, service):
    def give_keys(request):
        keys = {"AccessKeyId": "lent", "SecretAccessKey": "x", "Token": "t", "Expiration": "2099-01-01T00:00:00Z"}
        if is_down or (service == "container" and request.headers["Authorization"] != "word"):
            return 500
        return 200, json.dumps(keys).encode() if request.path.endswith("/role") else b"role"

    with Server(stored) as lender:
        monkeypatch.delenv("AWS_ACCESS_KEY_ID")
        monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
        monkeypatch.setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", lender.url)
        if service == "container":
            monkeypatch.setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", f"{lender.url}/role")
            monkeypatch.setenv("AWS_CONTAINER_AUTHORIZATION_TOKEN", "word")
        else:
            monkeypatch.delenv("AWS_EC2_METADATA_DISABLED")
        is_down, lender.fault = False, give_keys
        reader = recfeed.Reader("s3://bucket/a.rec", patience=0.3)
        server.fault = lambda request: None if "Credential=lent/" in request.headers.get("Authorization", "") else 403
        if service == "machine":
            assert not lender.requests
            is_down = True
            with pytest.raises(PermissionError, match="403.*cannot get credentials"):
                reader[150]
            is_down = False
        assert reader[150] == recfeed.Reader(stored / "a.rec")[150]


def test_google_credentials_of_an_unknown_kind_matter_only_to_a_private_bucket(server, monkeypatch, tmp_path):
    (tmp_path / "google.json").write_text('{"type": "external_account"}')
    monkeypatch.delenv("STORAGE_EMULATOR_HOST")
    monkeypatch.setenv("GOOGLE_BASE_URL", server.url)
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(tmp_path / "google.json"))
    assert count("gs://bucket/a.rec") == 200
    server.fault = lambda request: None if request.headers["Authorization"] == "Bearer word" else 401
    with pytest.raises(PermissionError, match="401.*external_account"):
        count("gs://bucket/a.rec")
    monkeypatch.setenv("GOOGLE_BEARER_TOKEN", "word")
    assert count("gs://bucket/a.rec") == 200


def test_a_container_of_azure_is_read(server, stored, monkeypatch):
    with pytest.raises(OSError, match="AZURE_STORAGE_ACCOUNT_NAME"):
        count("az://bucket/a.rec")
    settings = {"ACCOUNT_NAME": "own", "ACCOUNT_KEY": "c2VjcmV0", "ENDPOINT": server.url}
    for name, value in settings.items():
        monkeypatch.setenv(f"AZURE_STORAGE_{name}", value)
    assert batches("az://bucket/a.rec") == batches(stored / "a.rec")
    assert server.requests[-1]["Authorization"].startswith("SharedKey own:")


def test_an_unknown_scheme_and_an_address_in_a_cell_are_named():
    for source in "ftp://me:word@host/a.rec", "oss://bucket/*.tar", "abfs://container/":
        with pytest.raises(OSError, match=f"the scheme {source.partition(':')[0]}:// is not read") as raised:
            loader_of(source)
        assert "word" not in str(raised.value)
    with pytest.raises(Exception, match="zip://0.jpg.*it is an address"):
        batches([{"image": {"bytes": None, "path": "zip://0.jpg::a.zip"}}])


@pytest.mark.skipif(sys.platform != "linux", reason="it counts descriptors")
def test_connections_keep_to_a_share_of_the_descriptors(server, run):
    server.fault = lambda _: time.sleep(0.05)
    run(f"""
        import os, resource, recfeed
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
        steps = recfeed.transforms.Resize(8)
        loaders = [recfeed.ImageLoader("{server.url}/a.rec", transforms=steps, sampler=range(0, 200, 2)) for _ in "abc"]
        for _ in zip(*loaders):
            assert len(os.listdir("/proc/self/fd")) < 48
        """)


@pytest.mark.parametrize("is_elsewhere", [False, True], ids=["in this process", "in another"])
def test_the_cache_of_a_running_loader_is_not_evicted(server, stored, tmp_path, run, is_elsewhere):
    shutil.copy(stored / "a.rec", stored / "b.rec")
    options = {"cache": str(tmp_path / "cache"), "cache_size": os.path.getsize(stored / "a.rec") * 3 // 2 + 20_000}
    code = f"import recfeed; list(recfeed.ImageLoader('{server.url}/b.rec', 'val', **{options!r}))"
    with loader_of(f"{server.url}/a.rec", **options) as train:
        epoch(train), epoch(train)
        if is_elsewhere:
            run(f"import warnings; warnings.simplefilter('ignore'); {code}")
        else:
            with pytest.warns(UserWarning, match="it is full"):
                list(recfeed.ImageLoader(f"{server.url}/b.rec", "val", **options))
        server.sent.clear()
        epoch(train), epoch(train)
        assert not server.sent
