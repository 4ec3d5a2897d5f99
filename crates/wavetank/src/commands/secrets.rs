//! Keeps passwords out of messages that quote the command line, as when a URL is given where a folder belongs.

use std::env;

pub fn hide(message: &str) -> String {
    let words = env::args_os().map(|word| word.to_string_lossy().into_owned());
    words.fold(message.into(), |message, word| hide_from(&message, &word))
}

fn hide_from(message: &str, word: &str) -> String {
    let login =
        word.split_once("://").and_then(|(_, rest)| rest.rsplit_once('@')).and_then(|(login, _)| login.split_once(':'));
    let in_login = login.map(|(_, password)| (format!(":{password}@"), ":***@"));
    let in_option = word.split_once("password=").map(|(_, rest)| (format!("password={rest}"), "password=***"));
    in_login.into_iter().chain(in_option).fold(message.into(), |message, (secret, mask)| message.replace(&secret, mask))
}
