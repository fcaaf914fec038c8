//! From a file's bytes to text with plain line ends.

use std::borrow::Cow;
use std::io::Read;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

/// All the text of a source of at most `most` bytes, [decoded](decode). The error says why not.
pub fn read(source: impl Read, most: u64) -> Result<String, String> {
    let mut bytes = Vec::new();
    if source.take(most + 1).read_to_end(&mut bytes).map_err(|cause| cause.to_string())? as u64
        > most
    {
        return Err(format!("it is over the limit of {} MiB", most >> 20));
    }
    match decode(&bytes)? {
        (_, true) => Err("it is not UTF-8 text; save it as UTF-8".into()),
        (text, false) => Ok(text),
    }
}

/// Reads text as editors and shells save it: UTF-8 or UTF-16, with or without a byte-order mark,
/// and any line ends. The flag is set when it was read as Windows-1252, which is a guess. The
/// error says why it is not text.
pub fn decode(bytes: &[u8]) -> Result<(String, bool), String> {
    if bytes.starts_with(b"PK\x03\x04") || bytes.starts_with(b"\x1f\x8b") {
        return Err(
            "it is an archive; unpack it first (of OpenMemory's, take memories.json)".into()
        );
    }
    let (encoding, mark) = Encoding::for_bom(bytes).unwrap_or_else(|| (guess(bytes), 0));
    let text = encoding.decode_without_bom_handling_and_without_replacement(&bytes[mark..]);
    let Some(text) = text else {
        let valid = &bytes[..Encoding::utf8_valid_up_to(bytes)];
        let line = valid.iter().filter(|&&byte| byte == b'\n').count() + 1;
        return Err(match encoding {
            utf8 if utf8 == UTF_8 => format!("line {line} is not UTF-8 text; save it as UTF-8"),
            _ => "it is cut short, or is not UTF-16 text".into(),
        });
    };
    if text.contains('\0') {
        return Err("it holds NUL bytes, so it is not text".into());
    }
    // Files that were joined with `cat` have a mark wherever one of them began.
    let text = text.replace("\r\n", "\n").replace('\r', "\n").replace("\n\u{feff}", "\n");
    Ok((text, encoding == WINDOWS_1252))
}

/// JSON text with U+FFFD for each escape that is half of a pair, as a program leaves when it cuts a
/// text inside an emoji. JSON allows that, and no Rust string can hold it.
pub fn without_half_characters(json: &str) -> Cow<'_, str> {
    let unit_at =
        |at: usize| u16::from_str_radix(json.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    let mut mended = Cow::Borrowed(json);
    let mut at = 0;
    while let Some(skipped) =
        json.as_bytes().get(at..).and_then(|rest| rest.iter().position(|&byte| byte == b'\\'))
    {
        at += skipped;
        match (unit_at(at), unit_at(at + 6)) {
            (Some(0xd800..=0xdbff), Some(0xdc00..=0xdfff)) => at += 6,
            (Some(0xd800..=0xdfff), _) => mended.to_mut().replace_range(at..at + 6, "\\ufffd"),
            _ => {}
        }
        at += 2;
    }
    mended
}

fn guess(bytes: &[u8]) -> &'static Encoding {
    let pairs = &bytes.as_chunks::<2>().0[..(bytes.len() / 2).min(2048)];
    let zeros = |side: usize| pairs.iter().filter(|pair| pair[side] == 0).count();
    let is_mostly =
        |side: usize| zeros(side) * 4 > pairs.len() && zeros(1 - side) * 8 < zeros(side);
    if is_mostly(1) {
        return UTF_16LE;
    } else if is_mostly(0) {
        return UTF_16BE;
    }
    // Western text has an accent here and there. Other code pages have long runs of high bytes,
    // and UTF-8 that is merely damaged still has whole characters.
    let is_western = std::str::from_utf8(bytes).is_err()
        && bytes.utf8_chunks().all(|chunk| chunk.valid().is_ascii())
        && !bytes.windows(4).any(|run| run.iter().all(|byte| !byte.is_ascii()));
    if is_western { WINDOWS_1252 } else { UTF_8 }
}

/// What a parser has said of a settings file, with the line of the byte that it stopped at. What comes
/// with text that was pasted from a page or a chat is named instead, since the parser cannot know it.
pub fn fault_at(text: &str, byte: usize, said: &str) -> String {
    let number = text.bytes().take(byte).filter(|&byte| byte == b'\n').count();
    let line = text.lines().nth(number).unwrap_or_default();
    let outside_quotes = String::from_iter(line.split(['"', '\'']).step_by(2));
    let code = outside_quotes.split('#').next().unwrap_or_default();
    let has = |characters: &[char]| code.contains(characters);
    let cause = if line.trim_start().starts_with("```") {
        "it is a Markdown code fence; delete the lines that start with ```"
    } else if has(&['\u{a0}', '\u{202f}']) {
        "it has a no-break space, which looks like a space; type a plain one in its place"
    } else if has(&['“', '”', '‘', '’']) {
        "it has a curly quotation mark; type a straight one in its place"
    } else {
        said
    };
    format!("line {}: {cause}", number + 1)
}
