//! PostgreSQL's password file, `.pgpass`.

use std::path::PathBuf;
use std::{env, fs};

use tokio_postgres::Config;
use tokio_postgres::config::Host;

/// The password for a connection's first host. As in libpq, a file that others can read is not used.
pub(super) fn find(config: &Config) -> Option<String> {
    let file = env::var_os("PGPASSFILE")
        .map(PathBuf::from)
        .or_else(|| Some(env::home_dir()?.join(".pgpass")))?;
    let found = fs::metadata(&file).ok().filter(fs::Metadata::is_file)?;
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::mode(&found) & 0o077 != 0 {
        return None;
    }
    let host = match config.get_hosts().first()? {
        Host::Tcp(name) => name,
        #[cfg(unix)]
        Host::Unix(_) => "localhost",
    };
    let (port, user) =
        (config.get_ports().first().unwrap_or(&5432).to_string(), config.get_user()?);
    password_in(
        &fs::read_to_string(file).ok()?,
        [host, &port, config.get_dbname().unwrap_or(user), user],
    )
}

/// `wanted` has the host, the port, the database and the user.
fn password_in(text: &str, wanted: [&str; 4]) -> Option<String> {
    let lines = text.trim_start_matches('\u{feff}').lines().filter(|line| !line.starts_with('#'));
    let is_meant = |fields: &Vec<String>| {
        fields.len() > 4
            && fields.iter().zip(wanted).all(|(field, wanted)| field == "*" || field == wanted)
    };
    lines.map(fields_of).find(is_meant)?.into_iter().nth(4)
}

fn fields_of(line: &str) -> Vec<String> {
    let (mut fields, mut field, mut characters) = (Vec::new(), String::new(), line.chars());
    while let Some(character) = characters.next() {
        match character {
            '\\' => field.push(characters.next().unwrap_or(character)),
            ':' => fields.push(std::mem::take(&mut field)),
            other => field.push(other),
        }
    }
    fields.push(field);
    fields
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_line_that_fits_gives_its_password() {
        let text = "# mine\r\nother:*:*:*:no\r\ndb:5432:*:ann:a\\:b\\\\\r\n*:*:*:*:any\r\n";
        assert_eq!(password_in(text, ["db", "5432", "heeded", "ann"]).unwrap(), "a:b\\");
        assert_eq!(password_in(text, ["db", "5433", "heeded", "ann"]).unwrap(), "any");
    }
}
