//! Splits PowerShell into statements and words. What is in brackets is skipped, without recursion.

use super::{LEAVERS, MOVERS};
use crate::workspace::shell::lexer::{Cursor, MAX_TOKENS, Token};

/// One command of a pipeline.
#[derive(Default)]
pub struct Statement {
    /// Each with those that commas join to it.
    pub words: Vec<Vec<Token>>,
    /// The files that `>` and `>>` write.
    pub outputs: Vec<Token>,
    /// Whether something in its brackets may change the folder.
    pub may_move: bool,
}

pub fn lex(script: &str, home: Option<&str>) -> Option<Vec<Statement>> {
    let (mut chars, mut statements) = (Cursor(script), vec![Statement::default()]);
    let mut joint = ' ';
    for _ in 0..MAX_TOKENS {
        let Some(next) = chars.peek() else { break };
        let redirection = chars.0.strip_prefix(|c: char| c == '*' || c.is_ascii_digit());
        if let Some(rest) = redirection.unwrap_or(chars.0).strip_prefix('>') {
            let merged = rest.strip_prefix("&1");
            (chars.0, joint) = merged.map_or((rest, '>'), |rest| (rest, ' '));
        } else if let Some(comment) = chars.0.strip_prefix("<#") {
            chars.0 = comment.split_once("#>")?.1;
        } else if next == '#' {
            chars.0 = chars.0.trim_start_matches(|c| c != '\n');
        } else if let Some(rest) =
            ["`\n", "`\r\n", " ", "\t", "\r"].iter().find_map(|it| chars.0.strip_prefix(it))
        {
            chars.0 = rest;
        } else if next == '\n' && joint == ',' {
            chars.next();
        } else if chars.next_if(|c| ";\n|&".contains(*c)).is_some() {
            statements.push(Statement::default());
            joint = ' ';
        } else if chars.next_if(|c| *c == ',').is_some() {
            joint = ',';
        } else {
            let statement = statements.last_mut()?;
            let word = word(&mut chars, home, &mut statement.may_move)?;
            match (std::mem::replace(&mut joint, ' '), statement.words.last_mut()) {
                ('>', _) => statement.outputs.push(word),
                (',', Some(list)) => list.push(word),
                _ => statement.words.push(vec![word]),
            }
        }
    }
    Some(statements)
}

fn word(chars: &mut Cursor, home: Option<&str>, may_move: &mut bool) -> Option<Token> {
    let (mut word, mut is_certain) = (String::new(), true);
    while let Some(c) = chars.next_if(|c| !" \t\r\n;|&,".contains(*c)) {
        match c {
            '\'' | '"' => {
                let text = quoted(chars, c, word.ends_with('@'))?;
                is_certain &= c == '\'' || !text.contains('$');
                word += &text;
                if chars.peek() == Some('>') {
                    break;
                }
            }
            '`' => word.push(chars.next()?),
            '(' | '{' => {
                let before = chars.0;
                skip_brackets(chars)?;
                let inside = before[..before.len() - chars.0.len()].to_lowercase();
                let mut names = inside.split(|c: char| !c.is_alphanumeric() && c != '-');
                *may_move |= names.any(|name| MOVERS.contains(&name) || LEAVERS.contains(&name));
                is_certain = false;
            }
            _ => {
                is_certain &= c != '$' && (c != '@' || !word.is_empty());
                word.push(c);
            }
        }
    }
    // Cmdlets expand wildcards and `~` even in quotes, and take either slash on every system.
    let mut word = word.replace('\\', "/");
    is_certain &= !word.is_empty() && !word.contains(['*', '?', '[']);
    if word == "~" || word.starts_with("~/") {
        is_certain &= home.is_some();
        word.replace_range(..1, home.unwrap_or("~"));
    }
    // A drive with a longer name, such as `Env:`, holds no files.
    let is_other_drive = word
        .split_once(':')
        .is_some_and(|(drive, _)| drive.len() > 1 && drive.chars().all(char::is_alphabetic));
    Some(if is_certain && !is_other_drive { Token::Word(word) } else { Token::Uncertain(word) })
}

/// What follows an opening quote. A here-string ends only at the start of a line.
fn quoted(chars: &mut Cursor, quote: char, may_be_here_string: bool) -> Option<String> {
    if may_be_here_string && chars.0.starts_with(['\r', '\n']) {
        chars.0 = chars.0.split_once(&format!("\n{quote}@"))?.1;
        return Some(String::new());
    }
    let mut text = String::new();
    loop {
        match chars.next()? {
            '`' if quote == '"' => text.push(chars.next()?),
            c if c == quote && chars.next_if(|c| *c == quote).is_none() => return Some(text),
            c => text.push(c),
        }
    }
}

fn skip_brackets(chars: &mut Cursor) -> Option<()> {
    let (mut depth, mut last) = (1usize, ' ');
    while depth > 0 {
        let c = chars.next()?;
        match c {
            '\'' | '"' => _ = quoted(chars, c, last == '@')?,
            '`' => _ = chars.next()?,
            '#' if last.is_whitespace() => chars.0 = chars.0.trim_start_matches(|c| c != '\n'),
            '(' | '{' => depth += 1,
            ')' | '}' => depth -= 1,
            _ => {}
        }
        last = c;
    }
    Some(())
}
