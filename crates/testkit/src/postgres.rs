//! A PostgreSQL server of a test's own, on loopback. It takes only TLS and a password.

use std::fs;
use std::os::unix::fs::chown;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

use crate::daemon::{Daemon, free_ports, humble_user, succeed};
use crate::{on_path, skip, tool};

pub struct Postgres {
    _server: Daemon,
    folder: TempDir,
    pub port: u16,
    pub password: String,
}

impl Postgres {
    /// The folder of the server's programs, which Debian keeps off `PATH`.
    pub fn programs() -> Option<PathBuf> {
        let debian =
            fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten().map(|it| it.path().join("bin/initdb"));
        Some(debian.filter(|path| path.is_file()).max().or_else(|| on_path("initdb"))?.with_file_name(""))
    }

    pub fn start() -> Option<Postgres> {
        let programs = Self::programs().or_else(|| skip("PostgreSQL's server is not installed"))?;
        let (openssl, folder, user, [port]) =
            (tool("openssl")?, tempfile::tempdir().unwrap(), humble_user(), free_ports());
        // PostgreSQL refuses to run as root.
        chown(&folder, user, user).unwrap();
        let command = |program: PathBuf, words: &str| {
            let mut command = Command::new(program);
            user.into_iter().for_each(|id| _ = command.uid(id).gid(id));
            command.current_dir(&folder).args(words.split_whitespace());
            command
        };
        let certify = |name: &str, more: &str| {
            let request = "req -x509 -days 2 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256";
            succeed(&mut command(
                openssl.clone(),
                &format!("{request} -subj /CN={name} -keyout {name}.key -out {name}.pem {more}"),
            ))
        };
        certify("authority", "");
        certify("stranger", "");
        certify(
            "server",
            "-CA authority.pem -CAkey authority.key -addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:localhost",
        );

        let password = format!("secret{}", fastrand::u64(..));
        fs::write(folder.path().join("password"), &password).unwrap();
        succeed(&mut command(
            programs.join("initdb"),
            "-D data -U tester --pwfile password -A scram-sha-256 -E UTF8 --locale C --no-sync",
        ));
        fs::write(folder.path().join("data/pg_hba.conf"), "hostssl all all 127.0.0.1/32 scram-sha-256\n").unwrap();
        let settings = "-c listen_addresses=127.0.0.1 -c unix_socket_directories= -c fsync=off -c ssl=on \
                        -c ssl_cert_file=../server.pem -c ssl_key_file=../server.key";
        let mut postgres = command(programs.join("postgres"), &format!("-D data -p {port} {settings}"));
        let mut server = Daemon::start(&mut postgres, folder.path().join("log"), "QUIT");
        server.await_until(|| {
            fs::read_to_string(folder.path().join("data/postmaster.pid")).is_ok_and(|it| it.contains("\nready"))
        });
        Some(Postgres { _server: server, folder, port, password })
    }

    /// `authority` signed the server's certificate, which is for `localhost`. `stranger` did not.
    pub fn certificate(&self, name: &str) -> String {
        self.folder.path().join(format!("{name}.pem")).display().to_string()
    }

    /// It checks the certificate, and holds the password.
    pub fn url(&self) -> String {
        let (Postgres { port, password, .. }, authority) = (self, self.certificate("authority"));
        format!("postgresql://tester:{password}@localhost:{port}/postgres?sslmode=verify-full&sslrootcert={authority}")
    }
}
