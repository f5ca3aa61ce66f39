//! Finding the projects in a tree, and what the ecosystems add to as they read them.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::files::{Files, downwards, upwards};
use super::members::is_outside;
use super::scripts::hazards::Hazards;
use super::{Diagnostic, Member, Profile, ROOT, Sight, Task, layout, scripts};

pub struct Discovery<'a> {
    pub files: Files<'a>,
    pub members: Vec<Member>,
    pub tasks: Vec<Task>,
    pub hazards: Hazards,
    /// Projects that are not members. What is around them does not test them.
    pub strays: Vec<(String, &'static Profile)>,
    /// What is wrong with a local project, which concerns only the changes that reach it.
    pub troubles: Vec<(Member, Diagnostic)>,
    /// The folders of all members.
    pub dirs: HashSet<String>,
    /// Of the ecosystem being read: the folders that hold a manifest and are not yet accounted for.
    pub unread: BTreeSet<String>,
    /// Of the same: the folders of its members, and of the workspaces that list theirs.
    taken: HashSet<String>,
    closed: HashSet<String>,
}

/// For each of `profiles`, the folders that hold one of its markers. It is one pass over the files.
pub fn marked(files: &Files, profiles: &[&Profile]) -> Vec<BTreeSet<String>> {
    let mut markers = HashMap::<_, Vec<_>>::new();
    for (at, profile) in profiles.iter().enumerate() {
        for marker in profile.manifests.split_whitespace() {
            markers.entry(marker.trim_start_matches('*')).or_default().push(at);
        }
    }
    let mut found = vec![BTreeSet::new(); profiles.len()];
    let mut mark = |marker: &str, dir: &str| {
        markers.get(marker).into_iter().flatten().for_each(|at| _ = found[*at].insert(dir.into()));
    };
    let (mut seen, mut last) = (HashSet::new(), ROOT);
    for file in files.beneath(ROOT) {
        let (dir, name) = file.rsplit_once('/').unwrap_or((ROOT, file));
        mark(name, dir);
        if let Some(dot) = name.rfind('.').filter(|dot| *dot > 0) {
            mark(&name[dot..], dir);
        }
        if std::mem::replace(&mut last, dir) != dir {
            for dir in upwards(dir).take_while(|dir| seen.insert(*dir)) {
                mark(&format!("{}/", layout::file_name(dir)), layout::parent(dir));
            }
        }
    }
    found
}

impl<'a> Discovery<'a> {
    pub fn new(files: Files<'a>) -> Self {
        Discovery {
            files,
            members: Vec::new(),
            tasks: Vec::new(),
            hazards: Hazards::default(),
            strays: Vec::new(),
            troubles: Vec::new(),
            dirs: HashSet::new(),
            unread: BTreeSet::new(),
            taken: HashSet::new(),
            closed: HashSet::new(),
        }
    }

    /// Has `read` take in the root, and then each of the `marked` folders that is a project of its
    /// own, outer ones first.
    pub fn search(
        &mut self,
        profile: &'static Profile,
        marked: BTreeSet<String>,
        read: impl Fn(&mut Self, &str),
    ) {
        (self.unread, self.taken, self.closed) = (marked, HashSet::new(), HashSet::new());
        self.unread.remove(ROOT);
        self.take_in(profile, ROOT, &read);
        while let Some(dir) = self.unread.pop_first() {
            let is_input = layout::is_test_input(&dir) && !profile.has_projects_among_tests;
            let is_left_out = upwards(&dir).chain([ROOT]).any(|dir| self.closed.contains(dir));
            if !is_input && !is_left_out && !layout::is_set_aside(&dir) {
                self.take_in(profile, &dir, &read);
            } else if !layout::is_in_tests(&dir)
                && !layout::is_test_data(&dir)
                && !dir.split('/').any(|it| it == "src")
            {
                // In those folders it would be data, which the tests around it may read.
                self.strays.push((dir, profile));
            }
        }
    }

    fn take_in(&mut self, profile: &'static Profile, top: &str, read: impl Fn(&mut Self, &str)) {
        let before = (self.members.len(), self.tasks.len(), self.files.diagnostics.len());
        read(self, top);
        let is_local = top != ROOT || !profile.answers_for_root;
        if is_local {
            let project = Member { is_local, top: top.into(), ..Member::new(top, profile) };
            let troubles = self.files.diagnostics.drain(before.2..);
            self.troubles.extend(troubles.map(|it| (project.clone(), it)));
        }
        for task in &mut self.tasks[before.1..] {
            (task.is_local, task.top) = (task.is_local || is_local, top.into());
            if self.files.is_left_out(&task.manifest) {
                (task.is_absent, task.unrunnable) =
                    (true, Some("it is not in this sparse checkout"));
            }
        }
        for member in &mut self.members[before.0..] {
            (member.is_local, member.top) = (member.is_local || is_local, top.into());
            if top != ROOT && member.dir != top && !member.is_outside() {
                // For the lockfile and the settings there.
                member.needs.push(top.into());
            }
        }
    }

    pub fn add(&mut self, member: Member) {
        self.unread.remove(&member.dir);
        self.dirs.insert(member.dir.clone());
        let outside = member.needs.iter().filter(|dir| is_outside(dir));
        let outside: Vec<_> = outside.map(|dir| Member::new(dir, member.ecosystem)).collect();
        self.taken.insert(member.dir.clone());
        self.members.push(member);
        // Of these only the content matters, unless the ecosystem adds them again with their needs.
        self.members.extend(outside);
    }

    /// Whether the ecosystem being read has a member there.
    pub fn has(&self, dir: &str) -> bool {
        self.taken.contains(dir)
    }

    /// Says that the workspace at `top` lists its members, so nothing else beneath it is one.
    pub fn close(&mut self, top: &str) {
        self.closed.insert(top.into());
    }

    /// The folders of `unread` that are beneath `top`, outer ones first.
    pub fn unread_beneath(&self, top: &str) -> Vec<String> {
        let prefix = downwards(top);
        let later = self.unread.range(prefix.clone()..);
        later.take_while(|dir| dir.starts_with(&prefix)).cloned().collect()
    }

    /// Rules out the tasks that a plan must not choose.
    pub fn choose(&mut self) {
        let mut languages = Vec::from_iter(self.members.iter().map(|it| it.ecosystem));
        languages.sort_by_key(|it| it.name);
        languages.dedup();
        std::mem::take(&mut self.hazards).judge(&mut self.tasks, &languages);
        (self.tasks.chunk_by_mut(|a, b| (a.source, &a.workspace) == (b.source, &b.workspace)))
            .filter(|tasks| tasks[0].ecosystem.sight == Sight::Anything)
            .for_each(scripts::prefer_usual_names);
    }
}
