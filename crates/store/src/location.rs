//! Where a database is. Nothing here ever shows a password, or text that may hold one.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::{env, fmt};

use anyhow::{Result, anyhow, bail, ensure};
use percent_encoding::percent_decode_str;
use postgres::Config;
use postgres::config::Host;

use crate::connection::Connection;
use crate::postgresql::Postgresql;
use crate::sqlite::Sqlite;
use crate::tls::Tls;

const FORM: &str = "postgresql://USER@HOST:PORT/DATABASE";
/// Where Debian's and Red Hat's servers have their sockets.
const SOCKETS: &str = "/var/run/postgresql";

pub struct Location(Place);

enum Place {
    File(PathBuf),
    Server(Box<Config>, Tls),
}

impl Location {
    pub fn parse(text: &OsStr) -> Result<Location> {
        let words = text.to_string_lossy();
        ensure!(!words.trim().is_empty(), "the database's name is empty");
        let scheme = words.split_once("://").map(|(scheme, rest)| (scheme.trim().to_ascii_lowercase(), rest));
        Ok(Location(match scheme {
            Some((scheme, rest)) if scheme == "postgres" || scheme == "postgresql" => server(rest.trim_end())?,
            // A mistyped URL must not become a file with a password in its name.
            _ if ["://", "password=", "host="].iter().any(|sign| words.contains(sign)) || has_login(&words) => {
                bail!("the database must be a file's path or a URL of the form {FORM}")
            }
            _ => Place::File(text.into()),
        }))
    }

    pub fn file(&self) -> Option<&Path> {
        if let Place::File(path) = &self.0 { Some(path) } else { None }
    }

    pub(crate) fn connect(&self, may_create: bool) -> Result<Box<dyn Connection>> {
        Ok(match &self.0 {
            Place::File(path) => Box::new(Sqlite::open(path, may_create)?),
            Place::Server(config, tls) => Box::new(Postgresql::open((**config).clone(), tls)?),
        })
    }
}

/// As in `user:password@host/name`.
fn has_login(text: &str) -> bool {
    text.rsplit_once('@').is_some_and(|(before, _)| before.contains(':')) && !Path::new(text).exists()
}

fn server(url: &str) -> Result<Place> {
    let invalid = || anyhow!("the database's URL is not of the form {FORM}; a password is best put in PGPASSWORD");
    let (address, query) = url.split_once('?').unwrap_or((url, ""));
    // With a bare `@`, `/` or `?` in a password, a part of it would be taken for the host or the database, and shown.
    let is_clear = address.split_once('@').is_none_or(|(login, rest)| !login.contains('/') && !rest.contains('@'));
    ensure!(is_clear && !query.contains('@') && !address.contains("password="), invalid());

    let mut tls = Tls { mode: env::var("PGSSLMODE").ok(), roots: env::var_os("PGSSLROOTCERT").map(PathBuf::from) };
    let mut others = Vec::new();
    for option in query.split('&').filter(|option| !option.is_empty()) {
        let decoded = |value| percent_decode_str(value).decode_utf8_lossy().into_owned();
        match option.split_once('=') {
            Some(("sslmode", mode)) => tls.mode = Some(decoded(mode)),
            Some(("sslrootcert", path)) => tls.roots = Some(decoded(path).into()),
            Some(("sslcert" | "sslkey", _)) => bail!("client certificates (`sslcert`, `sslkey`) are not supported"),
            _ => others.push(option),
        }
    }
    let parse = |options: &[&str]| format!("postgresql://{address}?{}", options.join("&")).parse::<Config>();
    parse(&[]).map_err(|_| invalid())?;
    let mut config = parse(&others).map_err(|cause| anyhow::Error::new(cause).context("the database's URL"))?;
    ensure!(config.get_user().is_none_or(|user| !user.contains(':')), invalid());
    if let (None, Ok(user)) = (config.get_user(), env::var("PGUSER")) {
        config.user(&user);
    }
    if config.get_hosts().is_empty() && config.get_hostaddrs().is_empty() {
        config.host(SOCKETS);
    }
    Ok(Place::Server(config.into(), tls))
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let config = match &self.0 {
            Place::File(path) => return path.display().fmt(f),
            Place::Server(config, _) => config,
        };
        let user = config.get_user().map(|user| format!("{user}@")).unwrap_or_default();
        let host = if let Some(Host::Tcp(name)) = config.get_hosts().first() { name } else { "" };
        let port = config.get_ports().first().map(|port| format!(":{port}")).unwrap_or_default();
        write!(f, "postgresql://{user}{host}{port}/{}", config.get_dbname().unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(text: &str) -> Result<String, String> {
        Location::parse(text.as_ref()).map(|location| location.to_string()).map_err(|error| format!("{error:#}"))
    }

    #[test]
    fn a_location_is_shown_without_its_password() {
        for url in ["postgres://me:hunter2@db:5/x?sslmode=require", "PostgreSQL://me@db:5/x?password=hunter2"] {
            assert_eq!(shown(url).unwrap(), "postgresql://me@db:5/x");
        }
        assert_eq!(shown("results/a@b.db").unwrap(), "results/a@b.db");
    }

    #[test]
    fn a_mistake_is_refused_without_its_password() {
        let mistakes = [
            "postgress://me:hunter2@db/x",
            "postgres:/me:hunter2@db/x",
            "me:hunter2@db/x",
            "host=db password=hunter2",
            "postgres://me:a@hunter2@db/x",
            "postgres://me:1/hunter2@db/x",
            "postgres://me:1?hunter2@db/x",
            "postgres://me:hunter2/x",
            "postgres://me@db/x&password=hunter2",
            "postgres://me%3Ahunter2@db/x",
            "postgres://me:hunter2@db/x?colour=red",
        ];
        for text in mistakes {
            assert!(!shown(text).unwrap_err().contains("hunter2"), "{text}");
        }
    }
}
