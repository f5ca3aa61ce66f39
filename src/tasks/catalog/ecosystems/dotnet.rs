//! .NET solutions, and the projects that are in none.

use super::Ecosystem;
use crate::tasks::catalog::discovery::Discovery;
use crate::tasks::catalog::files::{holds, inside, join, upwards};
use crate::tasks::catalog::{Member, Profile, Purpose, ROOT, Task, layout};

/// What a project that has tests is sure to mention one of, in lower case.
const TEST_SIGNS: [&str; 6] = ["test.sdk", "xunit", "nunit", "mstest", "tunit", "istestproject"];
/// MSBuild looks for these in every folder above a project.
const INHERITED: [&str; 4] =
    ["Directory.Build.props", "Directory.Build.targets", "Directory.Packages.props", "global.json"];

pub struct Dotnet;

static PROFILE: Profile = Profile {
    name: "dotnet",
    manifests: "*.sln *.slnx *.csproj *.fsproj *.vbproj",
    sources: "cs fs vb razor cshtml xaml",
    programs: "dotnet:test",
    by_products: "bin obj TestResults",
    goes_by_mtime: true,
    has_projects_among_tests: true,
    ..Profile::PLAIN
};

/// The project files that a solution or a project in `dir` names.
fn projects(dir: &str, text: &str) -> Vec<String> {
    let quoted =
        text.split(['"', '\'']).filter(|it| it.ends_with("proj") && PROFILE.is_manifest(it));
    quoted.filter_map(|path| join(dir, path)).collect()
}

impl Ecosystem for Dotnet {
    fn profile(&self) -> &Profile {
        &PROFILE
    }

    fn read(&self, found: &mut Discovery, top: &str) {
        let files = &mut found.files;
        let names = files.names_in(top).into_iter().filter(|name| PROFILE.is_manifest(name));
        let names: Vec<_> = names.collect();
        let is_alone = names.len() == 1;
        let listing =
            names.into_iter().map(|name| (projects(top, &files.peek(&inside(top, &name))), name));
        // With several to choose from, dotnet refuses. The widest solution leaves least out.
        let widest = listing.max_by_key(|(listed, name)| (!name.ends_with("proj"), listed.len()));
        let Some((listed, name)) = widest else { return };
        let (file, is_solution) = (inside(top, &name), !name.ends_with("proj"));
        files.is_readable(&file);
        let has_tests = |file: &String| {
            let text = files.peek(file).to_lowercase();
            // The packages may come from a shared file, so the name counts too.
            let words = layout::file_name(file).to_lowercase();
            words.split('.').any(|it| it.ends_with("test") || it.ends_with("tests"))
                || TEST_SIGNS.iter().any(|sign| text.contains(sign))
        };
        let has_tests = if is_solution { listed.iter().any(has_tests) } else { has_tests(&file) };
        let mut member = Member::new(top, &PROFILE);
        for dir in upwards(top).chain([ROOT]) {
            member
                .reads
                .extend(INHERITED.iter().map(|it| inside(dir, it)).filter(|it| files.has(it)));
        }
        for project in &listed {
            let dir = layout::parent(project);
            let referred = projects(dir, &files.peek(project));
            let dirs = referred.iter().map(|it| layout::parent(it)).chain([dir]);
            member
                .needs
                .extend(dirs.filter(|dir| !is_solution || !holds(top, dir)).map(Into::into));
            if is_solution {
                found.unread.remove(dir);
            }
        }
        // This runner takes no path without an option, and the older one knows no such option.
        let mut settings = member.reads.iter().filter(|it| it.ends_with("global.json"));
        let has_new_runner =
            settings.any(|it| files.peek(it).contains("Microsoft.Testing.Platform"));
        // The dot keeps a name that starts with a dash from being an option.
        let path = format!("./{name}");
        for (verb, purpose) in [("build", Purpose::Build), ("test", Purpose::Test)] {
            let task = Task::new(&PROFILE, verb, top, &file, purpose);
            let mut command = vec!["dotnet", verb];
            if !is_alone {
                let option = if is_solution { "--solution" } else { "--project" };
                command.extend((has_new_runner && purpose == Purpose::Test).then_some(option));
                command.push(&path);
            }
            let task = task.running(&command, "");
            found.tasks.extend((has_tests || purpose == Purpose::Build).then_some(task));
        }
        if files.admit(top, &file) {
            found.add(member);
        }
    }
}
