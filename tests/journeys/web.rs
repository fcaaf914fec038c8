//! Plain HTTP, so that a test can send what a client library would not.

use std::io::{Read, Write};
use std::net::TcpStream;

use regex::Regex;

/// The status, and the whole answer.
pub(crate) fn send(host: &str, request: &str, headers: &str, body: &str) -> (u16, String) {
    let (mut stream, mut answer) = (TcpStream::connect(host).unwrap(), String::new());
    let host = if headers.contains("Host:") { String::new() } else { format!("Host: {host}\r\n") };
    let length = if headers.contains("chunked") {
        String::new()
    } else {
        format!("Content-Length: {}\r\n", body.len())
    };
    write!(stream, "{request} HTTP/1.1\r\n{host}{headers}{length}Connection: close\r\n\r\n{body}")
        .unwrap();
    stream.read_to_string(&mut answer).unwrap();
    (answer[9..12].parse().unwrap(), answer)
}

/// The pattern's first group.
pub(crate) fn found(text: &str, pattern: &str) -> String {
    let found = Regex::new(pattern).unwrap().captures(text);
    found.unwrap_or_else(|| panic!("{pattern} is not in {text}"))[1].to_owned()
}
