//! What paths and URLs stand for.

use std::path::{Path, PathBuf};

use storage::{Storage, beside, shown, sibling};

fn expanded(pattern: &str) -> std::io::Result<Vec<String>> {
    let files = Storage::default().expand(Path::new(pattern), &["tar"])?;
    Ok(files.iter().map(|file| file.display().to_string()).collect())
}

#[test]
fn braces_expand_as_in_a_shell() {
    assert_eq!(expanded("a-{008..010}.tar").unwrap(), ["a-008.tar", "a-009.tar", "a-010.tar"]);
    assert_eq!(expanded("{b,a}{9..10}").unwrap(), ["b9", "b10", "a9", "a10"]);
    assert_eq!(expanded("{x}.tar").unwrap(), ["{x}.tar"]);
    assert!(expanded("{0..99999999999}.tar").is_err());
}

#[test]
fn a_url_keeps_its_secrets_for_its_neighbours_and_never_shows_them() {
    let url = Path::new("https://me:secret@localhost/set/a.b.rec?signature=secret");
    assert_eq!(shown(url), PathBuf::from("https://localhost/set/a.b.rec"));
    assert_eq!(beside(url, "idx").to_str(), Some("https://me:secret@localhost/set/a.b.idx?signature=secret"));
    assert_eq!(sibling(url, "c.classes").to_str(), Some("https://me:secret@localhost/set/c.classes?signature=secret"));
}

#[test]
fn a_read_by_position_fills_the_buffer_or_fails() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, b"0123456789").unwrap();
    let (object, mut buffer) = (Storage::default().open(&file).unwrap(), [0; 4]);
    object.read_exact_at(&mut buffer, 6).unwrap();
    assert_eq!(&buffer, b"6789");
    assert_eq!(object.read_exact_at(&mut buffer, 7).unwrap_err().kind(), std::io::ErrorKind::UnexpectedEof);
}

#[test]
fn a_url_of_any_scheme_loses_its_secrets_wherever_it_stands() {
    for (path, wanted) in [
        ("az://me:secret@host/a.tar?sig=secret", "az://host/a.tar"),
        ("/home/me/http:/me:secret@host:80/my a.jpg?sig=secret", "/home/me/http:/host:80/my a.jpg"),
        (r"C:\data\https:\me:secret@host\a.jpg?sig=secret", r"C:\data\https:\host\a.jpg"),
        ("ftp://me:se/cr?et@host/a.tar", "ftp://host/a.tar"),
        ("https://me:se/cret@host/a.tar", "https://host/a.tar"),
        ("s3://key:se/cret@bucket/a.tar?X-Amz-Signature=secret", "s3://bucket/a.tar"),
        ("http://proxy/https://token@host/a.tar#secret", "http://proxy/https://host/a.tar"),
        ("/home/pipe:curl -u me:secret 'http:/host/a.tar?sig=secret' -s", "/home/pipe:curl ... 'http:/host/a.tar' ..."),
    ] {
        assert_eq!(shown(Path::new(path)).to_str(), Some(wanted));
    }
    for plain in ["a@b/what?.rec", r"C:\me@home\a#1.rec", "s3://bucket/me@home/a-?.tar", "http://[::1]:80/a@2x.tar"] {
        assert_eq!(shown(Path::new(plain)).to_str(), Some(plain));
    }
}

#[test]
fn a_printed_line_loses_the_secrets_of_its_urls_and_nothing_else() {
    let line = r#"az://me:secret@host/a?sig=secret: why? ["gs://b/c?sig=secret","me@home"]"#;
    assert_eq!(storage::printable(line), r#"az://host/a: why? ["gs://b/c","me@home"]"#);
}
