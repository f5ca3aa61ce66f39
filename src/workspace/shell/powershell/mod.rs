//! PowerShell's common writes, as the POSIX commands that do the same.

mod lexer;

use super::lexer::Token;

/// The parameters that take no value, of the cmdlets below.
const SWITCHES: &[&str] = &[
    "force",
    "recurse",
    "append",
    "nonewline",
    "passthru",
    "verbose",
    "debug",
    "container",
    "asbytestream",
];
/// With one of these a cmdlet may change less than it names, or nothing.
const CAUTIOUS: &[&str] =
    &["whatif", "confirm", "noclobber", "filter", "include", "exclude", "stream"];

/// `None` if the script is malformed, and so would not run.
pub fn translate(script: &str, home: Option<&str>) -> Option<Vec<Token>> {
    let mut tokens = Vec::new();
    for statement in lexer::lex(script, home)? {
        for file in statement.outputs {
            tokens.extend([Token::WriteTo, file]);
        }
        tokens.extend(command(&statement.words).into_iter().flatten());
        tokens.push(Token::Then);
    }
    Some(tokens)
}

/// Each word is a list, since commas join several.
fn command(words: &[Vec<Token>]) -> Option<Vec<Token>> {
    let [Token::Word(name)] = &words.first()?[..] else { return None };
    let posix = |program: &str, operands: &[&[Token]]| {
        let program = program.split(' ').map(|word| Token::Word(word.into()));
        Some(program.chain(operands.concat()).collect())
    };
    let mut given = Parameters::of(&words[1..]);
    let path = given.take(&["path", "literalpath", "filepath"]).unwrap_or_default();
    match name.to_lowercase().as_str() {
        "set-location" | "push-location" | "cd" | "chdir" | "sl" | "pushd" => posix("cd", &[path]),
        "pop-location" => posix("popd", &[]),
        // Its block, which is not read, may have changed the folder.
        "if" | "foreach" | "for" | "while" | "switch" | "try" | "do" | "invoke-expression"
        | "iex" | "." => posix("eval", &[]),
        "git" | "git.exe" | "bash" | "sh" | "pwsh" | "powershell" | "powershell.exe" => {
            Some(words.concat())
        }
        _ if CAUTIOUS.iter().any(|name| given.has(name)) => None,
        "set-content" | "add-content" | "ac" | "clear-content" | "clc" | "out-file"
        | "tee-object" | "tee" | "export-csv" => posix("tee --", &[path]),
        // Without that it leaves a file alone, and with a name its path is a folder.
        "new-item" | "ni" if given.has("force") && !given.has("name") => {
            let is_file = |kind: &[Token]| matches!(kind, [Token::Word(it)] if it.eq_ignore_ascii_case("file"));
            given
                .named(&["itemtype", "type"])
                .is_none_or(is_file)
                .then(|| posix("tee --", &[path]))?
        }
        "remove-item" | "ri" | "rm" | "del" | "erase" | "rd" | "rmdir" => {
            posix(if given.has("recurse") { "rm -r --" } else { "rm --" }, &[path])
        }
        "move-item" | "mi" | "mv" | "move" => {
            posix("mv --", &[path, given.take(&["destination"])?])
        }
        "copy-item" | "cpi" | "cp" | "copy" => {
            let program = if given.has("recurse") { "cp -r --" } else { "cp --" };
            posix(program, &[path, given.take(&["destination"])?])
        }
        // It never replaces the file of the new name.
        "rename-item" | "rni" | "ren" => posix("rm -r --", &[path]),
        _ => None,
    }
}

#[derive(Default)]
struct Parameters<'a> {
    /// In lower case, and perhaps shortened.
    named: Vec<(String, &'a [Token])>,
    positional: std::collections::VecDeque<&'a [Token]>,
}

impl<'a> Parameters<'a> {
    fn of(words: &'a [Vec<Token>]) -> Parameters<'a> {
        let (mut parameters, mut words) = (Parameters::default(), words.iter());
        while let Some(word) = words.next() {
            match &word[..] {
                [Token::Word(name) | Token::Uncertain(name)]
                    if name.len() > 1 && name.starts_with('-') =>
                {
                    let name = name[1..].to_lowercase();
                    let is_switch = SWITCHES.iter().any(|it| it.starts_with(&name));
                    match name.split_once(':') {
                        Some(("confirm" | "whatif", "$false")) => {}
                        Some((name, _)) => parameters.named.push((name.into(), &[])),
                        None if is_switch => parameters.named.push((name, &[])),
                        None => parameters.named.push((name, words.next().map_or(&[], |it| it))),
                    }
                }
                _ => parameters.positional.push_back(word),
            }
        }
        parameters
    }

    fn named(&self, names: &[&str]) -> Option<&'a [Token]> {
        let is_one = |given: &str| names.iter().any(|name| name.starts_with(given));
        self.named.iter().find(|(given, _)| is_one(given)).map(|(_, value)| *value)
    }

    fn has(&self, name: &str) -> bool {
        self.named(&[name]).is_some()
    }

    /// A parameter that is not named takes the next value that has no name.
    fn take(&mut self, names: &[&str]) -> Option<&'a [Token]> {
        self.named(names).or_else(|| self.positional.pop_front())
    }
}
