"""`cargo xtask s3` starts the server, and sets the keys and the endpoint."""

import io
import os

import botocore.config
import botocore.session
import pyarrow.parquet
import pytest
from sources import batches, command, epoch, loader_of


@pytest.fixture
def bucket(stored):
    assert os.environ["AWS_ENDPOINT_URL"].startswith("http://127.0.0.1:") and os.environ["AWS_ACCESS_KEY_ID"]
    # Left to itself, botocore signs URLs in an old form that is no longer taken everywhere.
    config = botocore.config.Config(signature_version="s3v4")
    client = botocore.session.Session().create_client("s3", "us-east-1", config=config)
    client.create_bucket(Bucket="data")
    command("index", f"{stored}/*.tar")
    for path in stored.iterdir():
        client.put_object(Bucket="data", Key=f"my set+é/{path.name}", Body=path.read_bytes())
    return client


def test_a_real_bucket(bucket, stored, samples, monkeypatch):
    wanted, folder = batches(stored / "a.rec"), "s3://data/my set+é"
    for source in (folder, f"{folder}/a.rec", f"{folder}/s-*.tar", f"{folder}/s-{{0..1}}.tar"):
        assert batches(source) == wanted
    signed = bucket.generate_presigned_url("get_object", {"Bucket": "data", "Key": "my set+é/a.rec"})
    assert batches(signed) == wanted

    table = pyarrow.table({"image": [image for image, _ in samples], "label": [label for _, label in samples]})
    pyarrow.parquet.write_table(table, file := io.BytesIO(), row_group_size=50)
    bucket.put_object(Bucket="data", Key="tables/a.parquet", Body=file.getvalue())
    assert batches("s3://data/tables") == wanted

    loader = loader_of(f"{folder}/a.rec")
    bucket.put_object(Bucket="data", Key="my set+é/a.rec", Body=(stored / "a.rec").read_bytes()[::-1])
    with pytest.raises(ConnectionError, match=r"a\.rec.*replaced"):
        epoch(loader)
    with pytest.raises(FileNotFoundError, match=r"none\.rec"):
        loader_of(f"{folder}/none.rec")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    with pytest.raises(PermissionError, match=r"403.*SignatureDoesNotMatch"):
        loader_of(f"{folder}/s-0.tar")
