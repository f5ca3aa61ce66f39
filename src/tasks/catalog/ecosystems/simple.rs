//! What a row of `table.rs` can say and ask, and how it becomes a member with tasks.

use std::collections::HashSet;

use super::Ecosystem;
use crate::tasks::catalog::discovery::Discovery;
use crate::tasks::catalog::files::{Files, holds, inside, is_installed, neighbours};
use crate::tasks::catalog::scripts::words;
use crate::tasks::catalog::{Member, Profile, Task, layout};

/// A task's name, which gives its purpose, and its command if the project has it.
pub type Step = (&'static str, Option<String>);

pub struct SimpleTool {
    pub profile: Profile,
    /// Whether the project in a folder builds and tests a nested one as a module of its own.
    pub has_module: fn(&Folder, nested: &Folder) -> bool,
    pub tasks: fn(&Folder) -> Vec<Step>,
    /// The name of its package, and the names of those that it uses.
    pub package: fn(&Folder) -> (Option<String>, Vec<String>),
    /// Whether each task needs the one before it.
    pub is_sequence: bool,
}

pub const TOOL: SimpleTool = SimpleTool {
    profile: Profile::PLAIN,
    has_module: |_, _| false,
    tasks: |_| Vec::new(),
    package: |_| (None, Vec::new()),
    is_sequence: false,
};

/// A project, for a row to ask about.
pub struct Folder<'a> {
    pub files: &'a Files<'a>,
    pub dir: &'a str,
    manifests: Vec<String>,
    /// Its manifests' text, and their words. Those of its modules are added as they are found.
    pub text: String,
    words: HashSet<String>,
}

impl<'a> Folder<'a> {
    fn new(files: &'a Files, dir: &'a str, profile: &Profile) -> Folder<'a> {
        let names = files.names_in(dir).into_iter().filter(|name| profile.is_manifest(name));
        let manifests: Vec<_> = names.map(|name| inside(dir, &name)).collect();
        let text = manifests.iter().map(|file| files.peek(file) + "\n").collect::<String>();
        let words = text.split(|c: char| !c.is_alphanumeric() && !"-_".contains(c));
        Folder { files, dir, manifests, words: words.map(Into::into).collect(), text }
    }

    pub fn has(&self, file: &str) -> bool {
        self.files.has(&inside(self.dir, file))
    }

    pub fn says(&self, file: &str, text: &str) -> bool {
        self.files.peek(&inside(self.dir, file)).contains(text)
    }

    pub fn names_word(&self, word: &str) -> bool {
        self.words.contains(word)
    }

    pub fn names(&self, nested: &Folder) -> bool {
        layout::file_name(nested.dir).split(['.', ' ']).all(|word| self.names_word(word))
    }

    /// Whether any file under `folder` has such a name.
    pub fn holds(&self, folder: &str, is_wanted: impl Fn(&str) -> bool) -> bool {
        let folder = if folder == "." { self.dir.into() } else { inside(self.dir, folder) };
        self.files.beneath(&folder).map(layout::file_name).any(is_wanted)
    }

    /// Whether a JSON file has a script there that a plan may choose.
    pub fn has_script(&self, file: &str, pointer: &str) -> bool {
        let json = self.files.peek_json(&inside(self.dir, file));
        let script = json.pointer(pointer).map(|it| it.get("command").unwrap_or(it));
        let lines =
            script.into_iter().flat_map(|it| it.as_array().map_or(vec![it], Vec::from_iter));
        words::can_be_chosen(&Vec::from_iter(lines.filter_map(|it| it.as_str())).join("\n"))
    }

    /// The project's own launcher for a tool, which pins its version, or else the tool.
    pub fn wrapper(&self, script: &str, tool: &str) -> String {
        let Some(way) = self.files.nearest(self.dir, script) else { return tool.into() };
        let way = if way.contains('/') { way } else { format!("./{way}") };
        // One that was committed from Windows is not executable.
        let can_run = is_installed(&way, &self.files.root.join(self.dir));
        if can_run { way } else { format!("sh {way}") }
    }

    pub fn is_cmake_project(&self) -> bool {
        self.names_word("project") || self.names_word("PROJECT")
    }
}

impl Ecosystem for SimpleTool {
    fn profile(&self) -> &Profile {
        &self.profile
    }

    fn read(&'static self, found: &mut Discovery, top: &str) {
        let mut project = Folder::new(&found.files, top, &self.profile);
        let Some(first) = project.manifests.first().cloned() else { return };
        let mut member = Member::new(top, &self.profile);
        let mut named = neighbours(top, &project.text);
        for dir in found.unread_beneath(top) {
            let nested = Folder::new(&found.files, &dir, &self.profile);
            if (self.has_module)(&project, &nested) {
                named.extend(neighbours(&dir, &nested.text));
                project.words.extend(nested.words);
                found.unread.remove(&dir);
            }
        }
        member.reads.extend(named.into_iter().filter(|path| !holds(top, path)));
        (member.name, member.uses) = (self.package)(&project);
        let mut earlier = None;
        for (name, command) in (self.tasks)(&project) {
            let Some(command) = command else { continue };
            let task = Task::new(&self.profile, name, top, &first, words::purpose(name).0);
            let mut task = task.running(&Vec::from_iter(command.split(' ')), "");
            task.depends_on.extend(earlier.replace(task.id.clone()).filter(|_| self.is_sequence));
            found.tasks.push(task);
        }
        for file in project.manifests {
            // These two decide the commands, so a mistake in them must not pass for having no
            // tests.
            match words::is_among("composer.json pubspec.yaml", layout::file_name(&file)) {
                true => _ = found.files.table(&file),
                false => _ = found.files.is_readable(&file),
            }
        }
        if found.files.admit(top, &first) {
            found.add(member);
        }
    }
}
