//! PowerShell's common writes, as the POSIX commands that do the same.

mod lexer;

use super::lexer::Token;

/// The commands that go to the folder that they name, and those that may go anywhere.
const MOVERS: &[&str] = &["set-location", "push-location", "cd", "chdir", "sl", "pushd"];
const LEAVERS: &[&str] = &["pop-location", "popd", "invoke-expression", "iex", "cd..", "cd/"];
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
    "notypeinformation",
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
        if statement.may_move {
            tokens.extend([Token::Word("eval".into()), Token::Then]);
        }
    }
    Some(tokens)
}

/// Each word is a list, since commas join several.
fn command(words: &[Vec<Token>]) -> Option<Vec<Token>> {
    let is_assignment =
        matches!(words.get(1).map(Vec::as_slice), Some([Token::Word(it)]) if it == "=");
    let words = if is_assignment { &words[2..] } else { words };
    let [Token::Word(name)] = &words.first()?[..] else { return None };
    let posix = |program: &str, operands: &[&[Token]]| {
        let program = program.split(' ').map(|word| Token::Word(word.into()));
        Some(program.chain(operands.concat()).collect())
    };
    let mut given = Parameters::of(&words[1..]);
    let path = given.take(&["path", "literalpath", "filepath", "lp"]).unwrap_or_default();
    let destination = given.take(&["destination"]).unwrap_or(vec![Token::Word(".".into())]);
    let (path, destination) = (&path[..], &destination[..]);
    match name.to_lowercase().as_str() {
        name if MOVERS.contains(&name) => posix("cd", &[path]),
        name if LEAVERS.contains(&name) => posix("eval", &[]),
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
        "move-item" | "mi" | "mv" | "move" => posix("mv --", &[path, destination]),
        "copy-item" | "cpi" | "cp" | "copy" => {
            let program = if given.has("recurse") { "cp -r --" } else { "cp --" };
            posix(program, &[path, destination])
        }
        // It never replaces the file of the new name.
        "rename-item" | "rni" | "ren" => posix("rm -r --", &[path]),
        _ => None,
    }
}

#[derive(Default)]
struct Parameters {
    /// In lower case, and perhaps shortened.
    named: Vec<(String, Vec<Token>)>,
    positional: std::collections::VecDeque<Vec<Token>>,
}

impl Parameters {
    fn of(words: &[Vec<Token>]) -> Parameters {
        let (mut parameters, mut words) = (Parameters::default(), words.iter().cloned());
        while let Some(word) = words.next() {
            let (text, kind): (_, fn(String) -> Token) = match &word[..] {
                [Token::Word(text)] => (text.as_str(), Token::Word),
                [Token::Uncertain(text)] => (text.as_str(), Token::Uncertain),
                _ => ("", Token::Word),
            };
            let Some(parameter) = text.strip_prefix('-').filter(|it| !it.is_empty()) else {
                parameters.positional.push_back(word);
                continue;
            };
            let (name, value) = parameter.split_once(':').unwrap_or((parameter, ""));
            let name = name.to_lowercase();
            let value = match value {
                "" if SWITCHES.iter().any(|it| it.starts_with(&name)) => Vec::new(),
                "" => words.next().unwrap_or_default(),
                off if off.eq_ignore_ascii_case("$false") => continue,
                value => vec![kind(value.into())],
            };
            parameters.named.push((name, value));
        }
        parameters
    }

    fn named(&self, names: &[&str]) -> Option<&[Token]> {
        let is_one = |given: &str| names.iter().any(|name| name.starts_with(given));
        self.named.iter().find(|(given, _)| is_one(given)).map(|(_, value)| &value[..])
    }

    fn has(&self, name: &str) -> bool {
        self.named(&[name]).is_some()
    }

    /// A parameter that is not named takes the next value that has no name.
    fn take(&mut self, names: &[&str]) -> Option<Vec<Token>> {
        self.named(names).map(Vec::from).or_else(|| self.positional.pop_front())
    }
}
