//! Serves one page to this machine's browser, and nothing else to anyone.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, Result};

use crate::commands::analyze::terminal::say;

/// Of a request's line and headers. A browser sends every cookie that other programs on this host have set.
const MAX_HEAD_BYTES: usize = 64 << 10;
/// For a request to arrive, and for each piece of the answer to be taken.
const PATIENCE: Duration = Duration::from_secs(10);

pub struct Server {
    listener: TcpListener,
    port: u16,
}

impl Server {
    /// Port 0 is any free one.
    pub fn bind(port: u16) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))
            .with_context(|| format!("cannot listen on port {port}; --gui without a number takes a free one"))?;
        Ok(Self { port: listener.local_addr()?.port(), listener })
    }

    /// Until a signal ends the process. Each connection has a thread, so a slow one delays no other.
    pub fn serve(self, page: &[u8]) -> ! {
        let (url, port) = (format!("http://127.0.0.1:{}/", self.port), self.port);
        say(&format!("wavetank: the report is at {url} until Ctrl-C"));
        thread::spawn(move || open_browser(&url));
        thread::scope(|scope| {
            loop {
                let started = self.listener.accept().and_then(|(stream, _)| {
                    thread::Builder::new().spawn_scoped(scope, move || answer(stream, port, page))
                });
                if started.is_err() {
                    // Files or threads have run out, until idle connections expire.
                    thread::sleep(Duration::from_millis(100));
                }
            }
        })
    }
}

fn open_browser(url: &str) {
    let browser = env::var_os("BROWSER").filter(|name| !name.is_empty()).unwrap_or_else(|| "xdg-open".into());
    let ending =
        Command::new(&browser).arg(url).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).status();
    if !ending.is_ok_and(|status| status.success()) {
        say(&format!("note: {} did not open it; open it yourself, or name a browser in $BROWSER", browser.display()));
    }
}

fn answer(mut stream: TcpStream, port: u16, page: &[u8]) -> io::Result<()> {
    let deadline = Instant::now() + PATIENCE;
    let head = read_head(&mut stream, deadline)?;
    let refusal = head.as_ref().map_or(Some("431 Request Header Fields Too Large"), |head| refusal(head, port));
    let (kind, body) = refusal.map_or(("text/html", page), |status| ("text/plain", status.as_bytes()));
    let headers = format!(
        "HTTP/1.1 {}\r\nContent-Type: {kind}; charset=utf-8\r\nContent-Length: {}\r\nAllow: GET, HEAD\r\n\
         Cache-Control: no-store\r\nX-Content-Type-Options: nosniff\r\nX-Frame-Options: DENY\r\n\
         Cross-Origin-Resource-Policy: same-origin\r\nConnection: close\r\n\r\n",
        refusal.unwrap_or("200 OK"),
        body.len()
    );
    stream.set_write_timeout(Some(PATIENCE))?;
    stream.write_all(headers.as_bytes())?;
    if !head.is_some_and(|head| head.starts_with("HEAD ")) {
        stream.write_all(body)?;
    }
    // Closing with bytes unread would reset the connection, and the answer could be lost.
    stream.shutdown(Shutdown::Write)?;
    while read_by(&mut stream, &mut [0; 4096], deadline)? > 0 {}
    Ok(())
}

fn read_by(stream: &mut TcpStream, buffer: &mut [u8], deadline: Instant) -> io::Result<usize> {
    // A timeout of zero is an error, which ends the connection.
    stream.set_read_timeout(Some(deadline.saturating_duration_since(Instant::now())))?;
    stream.read(buffer)
}

/// `None` if it is too long.
fn read_head(stream: &mut TcpStream, deadline: Instant) -> io::Result<Option<String>> {
    const END: &[u8] = b"\r\n\r\n";
    let (mut head, mut filled) = (vec![0; MAX_HEAD_BYTES], 0);
    while filled < head.len() {
        let unsearched = filled.saturating_sub(END.len());
        match read_by(stream, &mut head[filled..], deadline)? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            count => filled += count,
        }
        if let Some(at) = head[unsearched..filled].windows(END.len()).position(|bytes| bytes == END) {
            return Ok(Some(String::from_utf8_lossy(&head[..unsearched + at]).into_owned()));
        }
    }
    Ok(None)
}

/// The status, unless the request is for the page.
fn refusal(head: &str, port: u16) -> Option<&'static str> {
    let mut lines = head.lines();
    let [method, target, _version] = Vec::from_iter(lines.next().unwrap_or_default().split(' '))[..] else {
        return Some("400 Bad Request");
    };
    let hosts = lines.filter_map(|line| line.split_once(':')).filter(|(name, _)| name.eq_ignore_ascii_case("host"));
    // Another site can point its own name at 127.0.0.1, but cannot make the browser send ours.
    if !matches!(Vec::from_iter(hosts)[..], [(_, host)] if is_own(host.trim(), port)) {
        Some("421 Misdirected Request")
    } else if !["GET", "HEAD"].contains(&method) {
        Some("405 Method Not Allowed")
    } else {
        (target.split('?').next() != Some("/")).then_some("404 Not Found")
    }
}

fn is_own(host: &str, port: u16) -> bool {
    let (name, given) = host.split_once(':').unwrap_or((host, "80"));
    (name == "127.0.0.1" || name.eq_ignore_ascii_case("localhost")) && given == port.to_string()
}
