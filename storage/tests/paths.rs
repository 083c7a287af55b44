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
