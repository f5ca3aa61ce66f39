//! libpq's password file. It is read at each connection, so a password is not copied out of it.

use std::path::{Path, PathBuf};
use std::{env, fs};

/// Where builds of libpq look for a socket by default. The file calls these `localhost`.
const SOCKET_FOLDERS: [&str; 3] = ["/var/run/postgresql", "/run/postgresql", "/tmp"];

fn default_path() -> Option<PathBuf> {
    if cfg!(windows) {
        Some(Path::new(&env::var_os("APPDATA")?).join("postgresql/pgpass.conf"))
    } else {
        Some(env::home_dir()?.join(".pgpass"))
    }
}

/// The password for a host, port, database and user, or why there is none.
pub fn password(file: Option<&str>, wanted: [&str; 4]) -> Result<String, String> {
    let named = || env::var_os("PGPASSFILE").filter(|it| !it.is_empty()).map(PathBuf::from);
    let path = file.map(PathBuf::from).or_else(named).or_else(default_path);
    let path = path.ok_or("there is no password file")?;
    let unread = |error| format!("cannot read {}: {error}", path.display());
    let metadata = fs::metadata(&path).map_err(unread)?;
    if !metadata.is_file() {
        return Err(format!("{} is not a plain file", path.display()));
    }
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::mode(&metadata) & 0o077 != 0 {
        return Err(format!("{} is not used until it has mode 0600", path.display()));
    }
    find(&String::from_utf8_lossy(&fs::read(&path).map_err(unread)?), wanted)
        .ok_or_else(|| format!("no line of {} matches", path.display()))
}

fn find(text: &str, wanted: [&str; 4]) -> Option<String> {
    let is_default_socket = SOCKET_FOLDERS.contains(&wanted[0]);
    let lines = text.trim_start_matches('\u{feff}').lines().filter(|line| !line.starts_with('#'));
    lines.into_iter().find_map(|mut line| {
        for (index, wanted) in wanted.into_iter().enumerate() {
            let (value, rest) = field(line);
            let is_local = index == 0 && is_default_socket && value == "localhost";
            line = rest.filter(|_| line.starts_with("*:") || value == wanted || is_local)?;
        }
        Some(field(line).0)
    })
}

/// The text before the first colon that has no backslash, and the text after it.
fn field(line: &str) -> (String, Option<&str>) {
    let (mut value, mut rest) = (String::new(), line.chars());
    while let Some(next) = rest.next() {
        match next {
            ':' => return (value, Some(rest.as_str())),
            '\\' => value.push(rest.next().unwrap_or('\\')),
            _ => value.push(next),
        }
    }
    (value, None)
}

#[cfg(test)]
mod tests {
    use super::find;

    #[test]
    fn the_first_matching_line_counts() {
        let file = "\u{feff}a:1:d:u:first\r\n\r\n#b:*:*:*:no\nb:1:d\n\\*:*:*:*:star\n\
                    \\:\\:1:*:*:u:a\\:b\\\\:more\nlocalhost:*:*:*:local\n*:1:*:*:any";
        let password = |host, port| find(file, [host, port, "d", "u"]);
        for (host, found) in [("a", "first"), ("b", "any"), ("::1", "a:b\\"), ("/tmp", "local")] {
            assert_eq!(password(host, "1").unwrap(), found);
        }
        assert_eq!(password("a", "2"), None);
    }
}
