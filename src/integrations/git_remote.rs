//! Chains of segments in git: one ref for each clone, and one commit for each segment.
//!
//! Everything goes through the `git` program, so that the user's credentials and transports work.
//! It touches only refs of `scope`'s own.

use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use crate::base::time::Time;
use crate::base::{limits, text};
use crate::domain::CloneId;
use crate::log::Seq;
use crate::workspace::Git;
use crate::workspace::git::cannot_run;

/// Where a remote keeps the chains, unless they go under a branch prefix.
const SHARED: &str = "refs/scope/";
/// Where this clone keeps what it has fetched, and what it has made ready to push.
const KEPT: &str = "refs/scope-remotes/";
/// Starts a commit's message. The first words keep builds from running on a branch of segments.
const SUBJECT: &str = "[skip ci] scope-segment";
const FORMAT: &str = "1";
const FILE: &str = "segment";
const LARGEST_COMMIT: usize = 64 << 10;

/// Why git, or what it gave, could not be used.
pub type Result<T> = std::result::Result<T, String>;

#[derive(Clone)]
pub struct Remote<'a> {
    git: &'a Git,
    /// A name or an address.
    pub name: &'a str,
    /// Stands for it in refs and in the log. An address may hold a password.
    pub key: String,
    /// The start of the branches that hold the chains, if there is one.
    branch_prefix: Option<String>,
    /// Keeps a project that is one folder of the repository apart from the others.
    folder: String,
}

/// The records of one segment.
#[derive(Clone, Debug, Default)]
pub struct Span {
    pub first: Seq,
    pub last: Seq,
    /// Of the last.
    pub hash: String,
}

/// The newest commit of a chain.
pub struct Tip {
    pub clone: CloneId,
    pub commit: String,
    pub span: Result<Span>,
}

pub enum Sent {
    /// The remote had this commit before, or none.
    After(Option<String>),
    /// The remote has commits that these do not follow.
    Rejected,
}

impl Span {
    fn parse(subject: &str) -> Result<Span> {
        let words =
            Vec::from_iter(subject.strip_prefix(SUBJECT).unwrap_or_default().split_whitespace());
        let span = match words[..] {
            [FORMAT, first, last, hash] => first
                .parse()
                .ok()
                .zip(last.parse().ok())
                .map(|(first, last)| Span { first, last, hash: hash.into() }),
            [format, ..] if format.parse::<u32>().is_ok_and(|it| it > 1) => {
                return Err("it was written by a newer scope. Upgrade scope".into());
            }
            _ => None,
        };
        span.filter(|it| (1..=it.last).contains(&it.first))
            .ok_or("it has a commit that is no segment of a log".into())
    }
}

impl<'a> Remote<'a> {
    /// `root` is the top of the project.
    pub fn new(
        git: &'a Git,
        root: &Path,
        name: &'a str,
        branch_prefix: Option<String>,
    ) -> Remote<'a> {
        let digest = |text: &str| blake3::hash(text.as_bytes()).to_hex()[..16].to_owned();
        let within =
            root.strip_prefix(&git.root).unwrap_or(root).to_string_lossy().replace('\\', "/");
        let folder = if within.is_empty() { within } else { digest(&within) + "/" };
        let is_plain = name.len() <= 60
            && name.bytes().all(|it| it.is_ascii_alphanumeric() || b"-_".contains(&it));
        let key = if is_plain && folder.is_empty() {
            name.into()
        } else {
            digest(&format!("{folder}{name}"))
        };
        Remote { git, name, key, branch_prefix, folder }
    }

    /// Without any password in its address.
    pub fn shown(&self) -> String {
        match self.name.split_once("://") {
            Some((scheme, rest)) => {
                format!("{scheme}://{}", rest.rsplit('@').next().unwrap_or(rest))
            }
            None => self.name.to_owned(),
        }
    }

    /// The ref on the remote that `clone` pushes to.
    pub fn ref_of(&self, clone: &str) -> String {
        match &self.branch_prefix {
            Some(prefix) => format!("refs/heads/{prefix}{}{clone}", self.folder),
            None => format!("{SHARED}{}{clone}", self.folder),
        }
    }

    fn kept(&self, part: &str) -> String {
        format!("{KEPT}{}/{part}/", self.key)
    }

    fn fetch(&self, specs: &[String]) -> Result<()> {
        let options = "fetch --quiet --prune --no-prune-tags --no-tags --no-write-fetch-head --no-filter --no-recurse-submodules --no-auto-gc --no-write-commit-graph --refmap= --";
        Git::run(self.git.command().args(options.split(' ')).arg(self.name).args(specs)).map(drop)
    }

    /// Fetches every chain. Under a branch prefix, a clone may have two.
    pub fn fetch_all(&self) -> Result<Vec<Tip>> {
        let (refs, branches) = (self.kept("refs"), self.kept("branches"));
        let mut specs = vec![format!("+{SHARED}{}*:{refs}*", self.folder)];
        specs.extend(
            self.branch_prefix.iter().map(|_| format!("+{}:{branches}*", self.ref_of("*"))),
        );
        self.fetch(&specs)?;
        tips(self.git, &[refs, branches][..specs.len()])
    }

    pub fn fetch_one(&self, clone: &CloneId) -> Result<Option<Tip>> {
        let kept = self.kept(if self.branch_prefix.is_some() { "branches" } else { "refs" });
        // As a pattern, it need not exist.
        self.fetch(&[format!("+{}*:{kept}{clone}*", self.ref_of(clone))])?;
        Ok(tips(self.git, &[kept])?.into_iter().find(|it| it.clone == *clone))
    }

    /// The ref here that has what was last made ready for the remote.
    pub fn outbox(&self, clone: &CloneId) -> String {
        self.kept("out") + clone
    }

    /// Begins to put segments in the outbox, after the commit `parent`.
    pub fn stage(&self, clone: &CloneId, parent: Option<&str>) -> Result<Staging> {
        let mut command = self.git.command();
        let mut git = Talk::to(
            command.args(["fast-import", "--quiet", "--force", "--done"]).stderr(Stdio::piped()),
        )?;
        let (outbox, from) = (self.outbox(clone), parent.map(|it| format!("from {it}\n")));
        write!(git.input, "reset {outbox}\n{}\n", from.unwrap_or_default()).map_err(cannot_run)?;
        Ok(Staging { git, outbox, commit: parent.map(Into::into), is_changed: false })
    }

    /// Only `replacing` makes it more than a fast-forward, and then only over that commit.
    pub fn push(&self, clone: &CloneId, commit: &str, replacing: Option<&str>) -> Result<Sent> {
        let target = self.ref_of(clone);
        self.send(
            &format!("{commit}:{target}"),
            replacing.map(|old| format!("--force-with-lease={target}:{old}")),
        )
    }

    /// Deletes the chain that the clone pushed before there was a branch prefix. Returns whether it did.
    pub fn delete_unprefixed(&self, clone: &CloneId) -> Result<bool> {
        let plain = Remote { branch_prefix: None, ..self.clone() };
        let is_there = self.branch_prefix.is_some() && plain.fetch_one(clone)?.is_some();
        if is_there {
            plain.send(&format!(":{}", plain.ref_of(clone)), None)?;
        }
        Ok(is_there)
    }

    fn send(&self, spec: &str, lease: Option<String>) -> Result<Sent> {
        let mut command = self.git.command();
        if !self.name.contains(['=', '\n']) && !self.name.starts_with('/') {
            command.args(["-c", &format!("remote.{}.mirror=false", self.name)]);
        }
        // The repository's pre-push hook is for its code, and often runs its tests.
        let options =
            "push --porcelain --no-verify --no-follow-tags --no-signed --recurse-submodules=no";
        let output = command
            .args(options.split(' '))
            .args(lease)
            .args(["--", self.name, spec])
            .output()
            .map_err(cannot_run)?;
        let report = String::from_utf8_lossy(&output.stdout);
        // A remote with several addresses has a line for each.
        let lines =
            report.lines().filter_map(|it| Some((it.chars().next()?, it.split('\t').nth(2)?)));
        match (lines.min_by_key(|it| (it.0 != '!', it.0 == '=')), output.status.success()) {
            (Some(('=', _)), true) => Ok(Sent::After(spec.split(':').next().map(Into::into))),
            (Some((' ', range)), true) => Ok(Sent::After(range.split('.').next().map(Into::into))),
            (_, true) => Ok(Sent::After(None)),
            (Some(('!', why)), _) if why.starts_with("[rejected]") => Ok(Sent::Rejected),
            (line, _) => {
                let why = line.filter(|it| it.0 == '!').unwrap_or_default().1;
                Err(text::line(
                    format!("{why} {}", String::from_utf8_lossy(&output.stderr)).trim(),
                    600,
                ))
            }
        }
    }
}

/// The chains that have been fetched from any remote.
pub fn fetched_tips(git: &Git) -> Result<Vec<Tip>> {
    tips(git, &["refs", "branches"].map(|part| format!("{KEPT}*/{part}/*")))
}

/// Whether anything has been pushed or fetched.
pub fn has_exchanged(git: &Git) -> bool {
    tips(git, &[KEPT.into()]).is_ok_and(|it| !it.is_empty())
}

/// Other names are none of `scope`'s: a branch prefix may have ordinary branches too.
fn tips(git: &Git, under: &[String]) -> Result<Vec<Tip>> {
    let format = "--format=%(objectname) %(refname:lstrip=4) %(contents:subject)";
    let listing = Git::run(git.command().args(["for-each-ref", format]).args(under))?;
    let tip = |line: &str| {
        let mut parts = line.splitn(3, ' ');
        let (commit, clone) = (parts.next()?.into(), CloneId::from(parts.next()?));
        clone.is_valid().then(|| Tip {
            clone,
            commit,
            span: Span::parse(parts.next().unwrap_or_default()),
        })
    };
    Ok(listing.lines().filter_map(tip).collect())
}

/// A git that is written to and read from. It is ended when this is dropped.
struct Talk {
    child: Child,
    input: BufWriter<ChildStdin>,
    output: BufReader<ChildStdout>,
}

impl Talk {
    fn to(command: &mut Command) -> Result<Talk> {
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().map_err(cannot_run)?;
        let (input, output) =
            child.stdin.take().zip(child.stdout.take()).ok_or("git has no pipes")?;
        Ok(Talk { child, input: BufWriter::new(input), output: BufReader::new(output) })
    }

    fn ask(&mut self, question: &str) -> io::Result<String> {
        let mut answer = String::new();
        writeln!(self.input, "{question}").and_then(|()| self.input.flush())?;
        self.output.read_line(&mut answer).map(|_| answer.trim_end().to_owned())
    }
}

impl Drop for Talk {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// Commits on their way into the outbox, which changes only if they all arrive.
pub struct Staging {
    git: Talk,
    outbox: String,
    commit: Option<String>,
    is_changed: bool,
}

impl Staging {
    pub fn add(&mut self, span: &Span, at: Time, segment: &[u8]) -> Result<()> {
        let message = format!("{SUBJECT} {FORMAT} {} {} {}\n", span.first, span.last, span.hash);
        let (outbox, seconds, to) = (&self.outbox, (at.0 / 1_000).max(0), &mut self.git.input);
        self.is_changed = true;
        write!(
            to,
            "commit {outbox}\nmark :1\ncommitter scope <scope@scope.invalid> {seconds} +0000\n"
        )
        .and_then(|()| write!(to, "data {}\n{message}", message.len()))
        .and_then(|()| write!(to, "M 100644 inline {FILE}\ndata {}\n", segment.len()))
        .and_then(|()| to.write_all(segment).and_then(|()| writeln!(to)))
        .map_err(|_| self.failure())
    }

    /// The newest commit, if there is any.
    pub fn finish(mut self) -> Result<Option<String>> {
        let answer = self.git.ask(if self.is_changed { "get-mark :1\ndone" } else { "done" });
        match (answer, self.git.child.wait()) {
            (Ok(commit), Ok(status)) if status.success() => {
                Ok(self.is_changed.then_some(commit).or(self.commit))
            }
            _ => Err(self.failure()),
        }
    }

    fn failure(&mut self) -> String {
        let said = self.git.child.stderr.take().and_then(|it| io::read_to_string(it).ok());
        format!("git cannot store the segments: {}", text::line(&said.unwrap_or_default(), 600))
    }
}

/// Reads commits and segments through one git, which is started when first needed.
pub struct Objects<'a> {
    git: &'a Git,
    reader: Option<Talk>,
}

pub struct Commit {
    pub id: String,
    pub span: Span,
    parent: Option<String>,
}

impl<'a> Objects<'a> {
    pub fn of(git: &'a Git) -> Objects<'a> {
        Objects { git, reader: None }
    }

    /// An object's id and content.
    fn get(&mut self, name: &str, limit: usize) -> Result<(String, Vec<u8>)> {
        let mut command = self.git.command();
        command.args(["--no-replace-objects", "cat-file", "--batch"]).stderr(Stdio::null());
        // After a failure it may be in the middle of an answer, and is not used again.
        let mut git = self.reader.take().map_or_else(|| Talk::to(&mut command), Ok)?;
        let header = git.ask(name).map_err(cannot_run)?;
        let (id, size) = match Vec::from_iter(header.split(' '))[..] {
            [id, _, size] => (id.to_owned(), size.parse().unwrap_or(usize::MAX)),
            _ => return Err("one of its commits or segments is missing".into()),
        };
        if size > limit {
            return Err(format!("it has an object over the limit of {}", limits::size(limit)));
        }
        let mut content = vec![0; size + 1];
        git.output.read_exact(&mut content).map_err(|_| "one of its objects cannot be read")?;
        content.pop();
        self.reader = Some(git);
        Ok((id, content))
    }

    pub fn commit(&mut self, name: &str) -> Result<Commit> {
        let (id, content) = self.get(name, LARGEST_COMMIT)?;
        let content = String::from_utf8_lossy(&content);
        let (head, message) = content.split_once("\n\n").unwrap_or_default();
        let parent = head.lines().find_map(|it| it.strip_prefix("parent ")).map(Into::into);
        Ok(Commit { id, span: Span::parse(message.lines().next().unwrap_or_default())?, parent })
    }

    /// The commits up to `tip` that have records after number `after`, oldest first.
    pub fn commits_after(&mut self, tip: &str, after: Seq) -> Result<Vec<Commit>> {
        let mut commits = vec![self.commit(tip)?];
        while let Some(oldest) = commits.last().filter(|it| it.span.first > after.saturating_add(1))
        {
            let parent = oldest.parent.as_deref().map(|it| self.commit(it)).transpose()?;
            let gap = || format!("the segment before event {} is missing", oldest.span.first);
            commits
                .push(parent.filter(|it| it.span.last == oldest.span.first - 1).ok_or_else(gap)?);
        }
        commits.reverse();
        Ok(commits)
    }

    pub fn segment(&mut self, commit: &Commit) -> Result<Vec<u8>> {
        Ok(self.get(&format!("{}:{FILE}", commit.id), limits::SEGMENT)?.1)
    }
}
