//! Noticing that make ran nothing. It exits 0 all the same, and only its words tell.

use std::env;
use std::process::Command;

/// Has make speak English, and leaves the rest of the locale as it is.
pub fn in_english(command: &mut Command) {
    // `LC_ALL` would override `LC_MESSAGES`, so `LANG` takes over its other work.
    if let Some(all) = env::var_os("LC_ALL").filter(|all| !all.is_empty()) {
        for (name, _) in
            env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"LC_"))
        {
            command.env_remove(name);
        }
        command.env("LANG", all);
    }
    command.env("LC_MESSAGES", "C").env_remove("LANGUAGE");
}

/// Whether all of `output` is make saying that it had nothing to do, or passing `target` on to
/// another make.
pub fn did_nothing(output: &str, target: &str) -> bool {
    let is_make = |word: &str| {
        ["make", "gmake", "make.exe"].contains(&word.rsplit('/').next().unwrap_or(word))
    };
    let passes_on = |line: &str| {
        line.split_whitespace().any(is_make) && line.split_whitespace().last() == Some(target)
    };
    let mut said_so = false;
    for line in output.lines().filter(|line| !line.trim().is_empty() && !passes_on(line)) {
        let Some((program, message)) = line.split_once(": ") else { return false };
        if !is_make(program.split('[').next().unwrap_or("")) {
            return false;
        }
        if message.starts_with("Nothing to be done for ") || message.ends_with(" is up to date.") {
            said_so = true;
        } else if !["Entering directory ", "Leaving directory "]
            .iter()
            .any(|it| message.starts_with(it))
        {
            return false;
        }
    }
    said_so
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_output_that_is_all_makes_excuse_counts() {
        let did_nothing = |output: &str| did_nothing(output, "test");
        assert!(did_nothing("/usr/bin/make -C sub test\nmake[1]: 'test' is up to date.\n"));
        assert!(!did_nothing("make -C sub all\nmake[1]: 'all' is up to date.\n"));
        let nothing = "make: Nothing to be done for 'test'.\n";
        assert!(did_nothing(nothing));
        assert!(did_nothing("make: `test' is up to date.\r\n"));
        assert!(did_nothing("make[1]: Entering directory '/a'\nmake[1]: 'b' is up to date.\n"));
        assert!(!did_nothing(""));
        assert!(!did_nothing("make[1]: Entering directory '/a'\n"));
        assert!(!did_nothing("schema: it is up to date.\n"));
        assert!(!did_nothing(&format!("{nothing}3 passed\n")));
    }
}
