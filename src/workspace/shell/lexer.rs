//! Splits a POSIX shell command into words and operators, without running or expanding anything.
//!
//! It knows only enough to tell what is certain. It does not recurse, so no input can overflow the
//! stack of a hook that has to exit 0.

/// What comes after this many is not read, which bounds a hook's time and memory.
pub(super) const MAX_TOKENS: usize = 100_000;

#[derive(Clone, Debug, PartialEq)]
pub enum Token {
    /// A word without its quotes.
    Word(String),
    /// A word whose value depends on a variable, a glob or another command, which are as written.
    Uncertain(String),
    /// `>`, `>>` and the like. The next word is the file.
    WriteTo,
    /// Any other redirection. The next word is its operand.
    Redirect,
    /// `;`, a line end, `&&` or `||`.
    Then,
    /// `|` or `&`, which put the command before it in a shell of its own.
    Apart,
    Open,
    Close,
}

/// What is left to read.
pub(super) struct Cursor<'a>(pub &'a str);

impl Iterator for Cursor<'_> {
    type Item = char;

    fn next(&mut self) -> Option<char> {
        self.next_if(|_| true)
    }
}

impl Cursor<'_> {
    pub fn peek(&self) -> Option<char> {
        self.0.chars().next()
    }

    pub fn next_if(&mut self, wanted: impl Fn(&char) -> bool) -> Option<char> {
        self.peek().filter(wanted).inspect(|c| self.0 = &self.0[c.len_utf8()..])
    }
}

struct Lexer<'a> {
    chars: Cursor<'a>,
    tokens: Vec<Token>,
    /// The end markers of here-documents whose text starts on the next line.
    documents: Vec<String>,
    home: Option<&'a str>,
}

/// `None` if the command is malformed, and so would not run.
pub fn lex(command: &str, home: Option<&str>) -> Option<Vec<Token>> {
    let mut lexer =
        Lexer { chars: Cursor(command), tokens: Vec::new(), documents: Vec::new(), home };
    while let Some(next) = lexer.chars.peek().filter(|_| lexer.tokens.len() < MAX_TOKENS) {
        lexer.step(next)?;
    }
    Some(lexer.tokens)
}

impl Lexer<'_> {
    fn eat(&mut self, wanted: char) -> bool {
        self.chars.next_if(|c| *c == wanted).is_some()
    }

    fn step(&mut self, next: char) -> Option<()> {
        if !" \t\r\n#;&|()<>".contains(next) {
            return self.word_token();
        }
        self.chars.next();
        let token = match next {
            '#' => {
                while self.chars.next_if(|c| *c != '\n').is_some() {}
                return Some(());
            }
            '\n' => {
                self.skip_documents();
                Token::Then
            }
            ';' => Token::Then,
            '&' if self.eat('&') => Token::Then,
            '&' if self.eat('>') => {
                self.eat('>');
                Token::WriteTo
            }
            '|' if self.eat('|') => Token::Then,
            '&' | '|' => Token::Apart,
            // Arithmetic, where `>` compares, and process substitution.
            '(' if self.chars.peek() == Some('(') => {
                self.skip_nested('(', ')').map(|()| Token::Uncertain("()".into()))?
            }
            '<' | '>' if self.eat('(') => {
                self.skip_nested('(', ')').map(|()| Token::Uncertain("()".into()))?
            }
            '(' => Token::Open,
            ')' => Token::Close,
            '>' if self.eat('&') => Token::Redirect,
            '>' => {
                let _ = self.eat('>') || self.eat('|');
                Token::WriteTo
            }
            '<' if self.eat('<') && !self.eat('<') => return self.begin_document(),
            '<' => {
                let _ = self.eat('&') || self.eat('>');
                Token::Redirect
            }
            _ => return Some(()),
        };
        self.tokens.push(token);
        Some(())
    }

    fn word_token(&mut self) -> Option<()> {
        let (word, is_certain) = self.word()?;
        let is_descriptor = word.bytes().all(|byte| byte.is_ascii_digit())
            && matches!(self.chars.peek(), Some('<' | '>'));
        if word == "[[" {
            // Inside a test, `>` compares.
            while !(self.chars.next()? == ']' && self.eat(']')) {}
        }
        // A line continuation between words leaves nothing.
        if !is_descriptor && (!word.is_empty() || !is_certain) {
            self.tokens.push(if is_certain { Token::Word(word) } else { Token::Uncertain(word) });
        }
        Some(())
    }

    /// The word without its quotes, and whether that is its value.
    fn word(&mut self) -> Option<(String, bool)> {
        let (mut word, mut is_certain, mut in_quotes) = (String::new(), true, false);
        if self.eat('~') {
            let is_home = self.chars.peek().is_none_or(|c| " \t\n;/".contains(c));
            is_certain = is_home && self.home.is_some();
            word += self.home.unwrap_or("~");
        }
        while let Some(c) = self.chars.next_if(|c| in_quotes || !" \t\r\n;&|()<>".contains(*c)) {
            match c {
                '"' => {
                    in_quotes = !in_quotes;
                    // An empty argument still takes its place, as in BSD's `sed -i ""`.
                    is_certain &= in_quotes || !word.is_empty();
                }
                '\'' if !in_quotes => {
                    while !self.eat('\'') {
                        word.push(self.chars.next()?);
                    }
                    is_certain &= !word.is_empty();
                }
                '\\' => match self.chars.next()? {
                    '\n' => {}
                    escaped if in_quotes && !"$`\"\\".contains(escaped) => {
                        word.extend(['\\', escaped])
                    }
                    escaped => word.push(escaped),
                },
                '$' | '`' => {
                    is_certain = false;
                    let before = self.chars.0;
                    self.skip_expansion(c, in_quotes)?;
                    word.push(c);
                    word += &before[..before.len() - self.chars.0.len()];
                }
                _ => {
                    is_certain &= in_quotes || !"*?[{".contains(c);
                    word.push(c);
                }
            }
        }
        (!in_quotes).then(|| (word.clone(), is_certain || word == "{"))
    }

    fn skip_expansion(&mut self, first: char, in_quotes: bool) -> Option<()> {
        match first {
            '`' => self.skip_quoted('`'),
            _ if self.eat('(') => self.skip_nested('(', ')'),
            _ if self.eat('{') => self.skip_nested('{', '}'),
            _ if !in_quotes && self.eat('\'') => self.skip_quoted('\''),
            _ => Some(()),
        }
    }

    fn skip_quoted(&mut self, quote: char) -> Option<()> {
        loop {
            match self.chars.next()? {
                '\\' => _ = self.chars.next()?,
                c if c == quote => return Some(()),
                _ => {}
            }
        }
    }

    fn skip_nested(&mut self, open: char, close: char) -> Option<()> {
        let mut depth = 1usize;
        while depth > 0 {
            match self.chars.next()? {
                '\\' => _ = self.chars.next()?,
                '"' => self.skip_quoted('"')?,
                '\'' => while self.chars.next()? != '\'' {},
                // As in `git commit -m "$(cat <<'EOF' ...)"`, whose text may hold anything.
                '<' if self.eat('<')
                    && self
                        .chars
                        .peek()
                        .is_some_and(|c| "-'\"".contains(c) || c.is_ascii_uppercase()) =>
                {
                    self.eat('-');
                    let marker = std::iter::from_fn(|| self.chars.next_if(|c| !c.is_whitespace()));
                    let marker = marker.filter(|c| !"'\"".contains(*c)).collect();
                    self.documents.push(marker);
                }
                '\n' => self.skip_documents(),
                c if c == open => depth += 1,
                c if c == close => depth -= 1,
                _ => {}
            }
        }
        Some(())
    }

    fn begin_document(&mut self) -> Option<()> {
        self.eat('-');
        while self.eat(' ') || self.eat('\t') {}
        let (marker, _) = self.word()?;
        self.documents.push(marker);
        Some(())
    }

    fn skip_documents(&mut self) {
        for marker in std::mem::take(&mut self.documents) {
            while self.chars.peek().is_some() {
                let line: String = self.chars.by_ref().take_while(|c| *c != '\n').collect();
                if line.trim_start_matches('\t').trim_end_matches('\r') == marker {
                    break;
                }
            }
        }
    }
}
