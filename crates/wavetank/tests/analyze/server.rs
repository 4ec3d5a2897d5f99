//! `--gui`, asked as a browser would ask it.

use std::fs::{self, Permissions};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use wavetank_testkit::{HipKit, workspace_root};

use crate::Folder;
use crate::page::Page;

struct Server {
    process: Child,
    port: u16,
}

impl Server {
    /// Returns once the browser, which here only reports its argument, has been given the URL that was printed.
    fn start(folder: &Folder, command: &mut Command) -> Self {
        let (browser, inbox) = (folder.path("browser"), folder.path("opened"));
        fs::write(&browser, "#!/bin/sh\necho \"$1\" > opening && mv opening opened\n").unwrap();
        fs::set_permissions(&browser, Permissions::from_mode(0o755)).unwrap();
        command.current_dir(&folder.0).env("BROWSER", browser).stdout(Stdio::null()).stderr(Stdio::piped());
        let mut server = Self { process: command.spawn().unwrap(), port: 0 };
        let mut lines = BufReader::new(server.process.stderr.as_mut().unwrap()).lines().map(Result::unwrap);
        let port = |line: String| line.split_once("http://127.0.0.1:")?.1.split_once('/')?.0.parse().ok();
        server.port = lines.find_map(port).expect("it prints its URL");
        wait_until(|| inbox.exists());
        assert_eq!(fs::read_to_string(inbox).unwrap(), format!("http://127.0.0.1:{}/\n", server.port));
        server
    }

    fn connect(&self) -> TcpStream {
        TcpStream::connect(("127.0.0.1", self.port)).unwrap()
    }

    /// The status and the body. `PORT` stands for the server's.
    fn ask(&self, line: &str, headers: &str) -> (u16, String) {
        let (mut stream, mut answer) = (self.connect(), String::new());
        let request = format!("{line} HTTP/1.1\r\n{headers}\r\n\r\n").replace("PORT", &self.port.to_string());
        stream.write_all(request.as_bytes()).unwrap();
        stream.read_to_string(&mut answer).unwrap();
        (answer[9..12].parse().unwrap(), answer.split_once("\r\n\r\n").unwrap().1.into())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

fn wait_until(mut is_done: impl FnMut() -> bool) {
    let mut tries = (0..3000).inspect(|_| std::thread::sleep(Duration::from_millis(10)));
    assert!(tries.any(|_| is_done()), "it did not happen");
}

const OWN_HOST: &str = "Host: 127.0.0.1:PORT";

#[test]
fn it_serves_only_the_page_and_only_under_its_own_name() {
    let folder = Folder::new();
    let server = Server::start(&folder, &mut folder.command("toy --html page.html --gui"));
    let page = fs::read_to_string(folder.path("page.html")).unwrap();
    for (line, host) in [("GET /", OWN_HOST), ("GET /?a=b", "host: LocalHost:PORT")] {
        assert!(server.ask(line, host) == (200, page.clone()), "{line} {host}");
    }
    assert_eq!(server.ask("HEAD /", OWN_HOST), (200, String::new()));
    let two = "Host: localhost:PORT\r\nHost: other.test:PORT";
    for host in
        ["Host: other.test:PORT", "Host: localhost.test:PORT", "Host: localhost", "Host: localhost:1", "A: b", two]
    {
        assert_eq!(server.ask("GET /", host), (421, "421 Misdirected Request".into()), "{host}");
    }
    for (line, status) in [("GET /page.html", 404), ("GET /../toy/sysinfo.csv", 404), ("POST /", 405), ("GET", 400)] {
        assert_eq!(server.ask(line, OWN_HOST).0, status, "{line}");
    }
}

#[test]
fn idle_and_oversized_requests_hold_up_no_other() {
    let folder = Folder::new();
    let server = Server::start(&folder, &mut folder.command("toy --gui"));
    let mut idle: Vec<_> = (0..20).map(|_| server.connect()).collect();
    idle[0].write_all(b"GET / HT").unwrap();
    assert_eq!(server.ask("GET /", &format!("{OWN_HOST}\r\nCookie: {}", "a".repeat(1 << 20))).0, 431);
    assert_eq!(server.ask("GET /", OWN_HOST).0, 200);
    // It was still waiting for this one.
    write!(idle[0], "TP/1.1\r\nHost: localhost:{}\r\n\r\n", server.port).unwrap();
    assert_eq!(BufReader::new(&idle[0]).lines().next().unwrap().unwrap(), "HTTP/1.1 200 OK");
}

#[test]
fn a_port_in_use_is_refused() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    Folder::new().refuses(&format!("toy --gui {port}"), &format!("cannot listen on port {port}"));
}

#[test]
fn profile_serves_what_it_recorded_until_it_is_told_to_stop() {
    let Some(kit) = HipKit::find() else { return };
    let program = kit.compile(workspace_root().join("crates/wavetank/tests/profile/steps.hip"), &["-g"]);
    let (folder, mut profile) = (Folder::new(), Command::new(env!("CARGO_BIN_EXE_wavetank")));
    profile.args(["profile", "--no-roof", "-n", "steps", "--gui", "--"]).arg(program).arg("scale");
    let mut server = Server::start(&folder, &mut profile);
    let page = Page::new(server.ask("GET /", OWN_HOST).1);
    assert_eq!(page.kernels()[0]["total_ns"], folder.json("workloads/steps -b 0")["runs"][0]["kernels"][0]["total_ns"]);
    Command::new("sh").args(["-c", &format!("kill {}", server.process.id())]).status().unwrap();
    wait_until(|| server.process.try_wait().unwrap().is_some());
    assert_eq!(server.process.wait().unwrap().signal(), Some(libc::SIGTERM));
}
