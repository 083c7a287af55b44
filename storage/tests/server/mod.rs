//! Serves ranges of a folder's files on loopback, with delays and faults.
#![allow(dead_code, reason = "the benchmarks use a part of it")]

use std::fs::File;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

#[derive(Clone, Copy, Debug)]
pub enum Answer {
    Right,
    Late(Duration),
    Status(u16),
    HalfOfBody,
    WholeFile,
}

type Behaviour = Arc<dyn Fn(u64) -> Answer + Send + Sync>;

pub struct Server {
    folder: PathBuf,
    port: u16,
    behaviour: Mutex<Behaviour>,
    requests: AtomicU64,
    bytes: AtomicU64,
}

impl Server {
    /// It runs until the process ends.
    pub fn start(folder: &Path) -> Arc<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Arc::new(Self {
            folder: folder.to_owned(),
            port: listener.local_addr().unwrap().port(),
            behaviour: Mutex::new(Arc::new(|_| Answer::Right)),
            requests: AtomicU64::new(0),
            bytes: AtomicU64::new(0),
        });
        let serving = Arc::clone(&server);
        thread::spawn(move || {
            for connection in listener.incoming().flatten() {
                let server = Arc::clone(&serving);
                thread::spawn(move || server.serve(connection));
            }
        });
        server
    }

    pub fn url(&self, name: &str) -> String {
        format!("http://127.0.0.1:{}/{name}", self.port)
    }

    /// `behaviour` gets the number of each request.
    pub fn behave(&self, behaviour: impl Fn(u64) -> Answer + Send + Sync + 'static) {
        *self.behaviour.lock().unwrap() = Arc::new(behaviour);
    }

    /// The requests and the bytes since the last call.
    pub fn take_counts(&self) -> (u64, u64) {
        (self.requests.swap(0, Ordering::Relaxed), self.bytes.swap(0, Ordering::Relaxed))
    }

    fn serve(&self, mut connection: TcpStream) -> io::Result<()> {
        connection.set_nodelay(true)?;
        let mut lines = BufReader::new(connection.try_clone()?).lines().map_while(Result::ok);
        while let Some(request) = lines.next() {
            let name = request.split([' ', '?']).nth(1).unwrap_or_default().trim_start_matches('/').to_owned();
            let headers: Vec<_> = lines.by_ref().take_while(|line| !line.is_empty()).collect();
            let range = headers.iter().find_map(|line| line.strip_prefix("range: bytes=")?.split_once('-'));
            let (first, last) =
                range.map_or((0, u64::MAX), |(first, last)| (first.parse().unwrap(), last.parse().unwrap()));
            self.answer(&mut connection, &name, first, last)?;
        }
        Ok(())
    }

    fn answer(&self, connection: &mut TcpStream, name: &str, first: u64, last: u64) -> io::Result<()> {
        let behaviour = Arc::clone(&self.behaviour.lock().unwrap());
        let answer = behaviour(self.requests.fetch_add(1, Ordering::Relaxed));
        let empty = |status: u16| format!("HTTP/1.1 {status} No\r\nContent-Length: 0\r\n\r\n");
        match answer {
            Answer::Late(delay) => thread::sleep(delay),
            Answer::Status(status) => return connection.write_all(empty(status).as_bytes()),
            _ => {}
        }
        let Ok(mut file) = File::open(self.folder.join(name)) else {
            return connection.write_all(empty(404).as_bytes());
        };
        let (size, modified) = file.metadata().and_then(|metadata| Ok((metadata.len(), metadata.modified()?)))?;
        if first >= size {
            return connection.write_all(empty(416).as_bytes());
        }
        let (status, first, last) = match answer {
            Answer::WholeFile => (200, 0, size - 1),
            _ => (206, first, last.min(size - 1)),
        };
        let (len, tag) = (last + 1 - first, BuildHasherDefault::<DefaultHasher>::new().hash_one(modified));
        let head = format!(
            "HTTP/1.1 {status} Yes\r\nETag: \"{tag}\"\r\nContent-Range: bytes {first}-{last}/{size}\r\nContent-Length: {len}\r\n\r\n"
        );
        let sent = if matches!(answer, Answer::HalfOfBody) { len / 2 } else { len };
        self.bytes.fetch_add(sent, Ordering::Relaxed);
        let mut message = head.into_bytes();
        message.reserve(sent as usize);
        file.seek(SeekFrom::Start(first))?;
        file.take(sent).read_to_end(&mut message)?;
        connection.write_all(&message)?;
        if sent < len {
            connection.shutdown(std::net::Shutdown::Both)?;
        }
        Ok(())
    }
}
