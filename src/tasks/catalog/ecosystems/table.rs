//! The build tools for which a project is one member, with commands that follow from its files.

use std::collections::HashSet;

use serde_json::Value;

use super::Ecosystem;
use crate::tasks::catalog::discovery::Discovery;
use crate::tasks::catalog::files::{Files, entries, holds, inside, is_installed, neighbours};
use crate::tasks::catalog::scripts::words;
use crate::tasks::catalog::{Member, Profile, Task, layout};

/// A task's name, which gives its purpose, and its command if the project has it.
type Step = (&'static str, Option<String>);

pub struct SimpleTool {
    profile: Profile,
    /// Whether the project in a folder builds and tests a nested one as a module of its own.
    has_module: fn(&Folder, nested: &Folder) -> bool,
    tasks: fn(&Folder) -> Vec<Step>,
    /// The name of its package, and the names of those that it uses.
    package: fn(&Folder) -> (Option<String>, Vec<String>),
    /// Whether each task needs the one before it.
    is_sequence: bool,
}

const TOOL: SimpleTool = SimpleTool {
    profile: Profile::PLAIN,
    has_module: |_, _| false,
    tasks: |_| Vec::new(),
    package: |_| (None, Vec::new()),
    is_sequence: false,
};
const JVM: &str = "java kt kts scala groovy";

pub static TOOLS: [SimpleTool; 10] = [
    SimpleTool {
        profile: Profile {
            name: "maven",
            manifests: "pom.xml",
            sources: JVM,
            programs: "mvn:test mvnw:test",
            by_products: "target",
            goes_by_mtime: true,
            ..Profile::PLAIN
        },
        has_module: |top, nested| top.names(nested),
        tasks: |at| {
            let maven = at.wrapper("mvnw", "mvn");
            // Integration tests run only in the later phase, which also packages and may sign.
            let phase = if at.names_word("maven-failsafe-plugin") { "verify" } else { "test" };
            let is_used = at.has("mvnw") || !at.has("gradlew");
            vec![
                ("build", when(is_used, format!("{maven} -B compile"))),
                ("test", when(is_used, format!("{maven} -B {phase}"))),
            ]
        },
        ..TOOL
    },
    SimpleTool {
        profile: Profile {
            name: "gradle",
            manifests: "settings.gradle settings.gradle.kts build.gradle build.gradle.kts",
            sources: JVM,
            programs: "gradle:test gradlew:test",
            by_products: "build .gradle .kotlin",
            ..Profile::PLAIN
        },
        // Gradle itself takes a folder without settings to be part of the build above it.
        has_module: |top, nested| {
            let is_build = |at: &Folder| at.has("settings.gradle") || at.has("settings.gradle.kts");
            is_build(top) && !is_build(nested)
        },
        tasks: |at| {
            let gradle = at.wrapper("gradlew", "gradle");
            // Kotlin Multiplatform has a test task for each target, and none called `test`.
            let test = if at.names_word("multiplatform") { "check" } else { "test" };
            vec![
                ("build", Some(format!("{gradle} assemble"))),
                ("test", Some(format!("{gradle} {test}"))),
            ]
        },
        ..TOOL
    },
    SimpleTool {
        profile: Profile {
            name: "ruby",
            manifests: "Gemfile *.gemspec Rakefile .rspec",
            lockfiles: "Gemfile.lock",
            sources: "rb rake erb haml slim",
            programs: "rspec rake:test rails:test",
            ..Profile::PLAIN
        },
        tasks: |at| {
            let bundle = if at.has("Gemfile") { "bundle exec " } else { "" };
            let has_tests = at.holds("test", |it| {
                it.ends_with("_test.rb")
                    || (it.starts_with("test_") && it.ends_with(".rb") && it != "test_helper.rb")
            });
            let has_specs = at.has(".rspec") || at.holds("spec", |it| it.ends_with("_spec.rb"));
            // With no such task, `rake test` would take the folder for one, and pass.
            let has_task = ["TestTask", "task :test", "task(:test", "task test:"]
                .iter()
                .any(|it| at.says("Rakefile", it));
            let test = if at.has("bin/rails") {
                when(has_tests, "bin/rails test")
            } else if has_task {
                when(has_tests || !has_specs, format!("{bundle}rake test"))
            } else {
                let load = "Dir['./test/**/{*_test,test_*}.rb'].each{|file|require(file)}";
                when(has_tests, format!("{bundle}ruby -Ilib -Itest -e {load}"))
            };
            vec![("test", test), ("test:rspec", when(has_specs, format!("{bundle}rspec")))]
        },
        ..TOOL
    },
    SimpleTool {
        profile: Profile {
            name: "php",
            manifests: "composer.json phpunit.xml phpunit.xml.dist phpunit.dist.xml",
            lockfiles: "composer.lock",
            sources: "php twig",
            programs: "phpunit pest paratest composer:test artisan:test",
            by_products: "vendor .phpunit.cache .phpunit.result.cache",
            ..Profile::PLAIN
        },
        tasks: |at| {
            let needs = |package| at.says("composer.json", package);
            let is_set_up =
                at.files.first(at.dir, "phpunit.xml phpunit.xml.dist phpunit.dist.xml").is_some();
            let tests = if is_set_up { "" } else { " tests" };
            let test = if at.has_script("composer.json", "/scripts/test") {
                Some("composer run-script --timeout=0 test".into())
            } else if needs("pestphp/pest") {
                Some("vendor/bin/pest".into())
            } else if at.has("bin/phpunit") {
                Some("php bin/phpunit".into())
            } else {
                let folder = if needs("phpunit/phpunit") || at.has("vendor/bin/phpunit") {
                    "vendor/bin/"
                } else {
                    ""
                };
                let has_tests = is_set_up || at.holds("tests", |it| it.ends_with("Test.php"));
                when(has_tests, format!("{folder}phpunit{tests}"))
            };
            vec![("test", test)]
        },
        ..TOOL
    },
    SimpleTool {
        profile: Profile {
            name: "elixir",
            manifests: "mix.exs",
            lockfiles: "mix.lock",
            sources: "ex exs heex eex erl",
            programs: "mix:test",
            by_products: "_build deps",
            goes_by_mtime: true,
            ..Profile::PLAIN
        },
        has_module: |top, nested| {
            top.names_word("apps_path") && layout::parent(layout::parent(nested.dir)) == top.dir
        },
        tasks: |_| vec![("build", Some("mix compile".into())), ("test", Some("mix test".into()))],
        ..TOOL
    },
    SimpleTool {
        profile: Profile {
            name: "swift",
            manifests: "Package.swift",
            lockfiles: "Package.resolved",
            sources: "swift c h m",
            programs: "swift:test",
            by_products: ".build .swiftpm",
            goes_by_mtime: true,
            ..Profile::PLAIN
        },
        tasks: |at| {
            let has_tests = at.names_word("testTarget") || at.has("Tests");
            vec![("build", Some("swift build".into())), ("test", when(has_tests, "swift test"))]
        },
        ..TOOL
    },
    SimpleTool {
        profile: Profile {
            name: "dart",
            manifests: "pubspec.yaml",
            lockfiles: "pubspec.lock",
            sources: "dart",
            programs: "dart:test flutter:test",
            by_products: ".dart_tool build",
            ..Profile::PLAIN
        },
        tasks: |at| {
            let is_flutter =
                at.says("pubspec.yaml", "sdk: flutter") || at.names_word("flutter_test");
            let test = if is_flutter { "flutter test" } else { "dart test" };
            vec![("test", when(at.holds("test", |it| it.ends_with("_test.dart")), test))]
        },
        package: |at| {
            let pubspec: Value = serde_saphyr::from_str(&at.text).unwrap_or_default();
            let used =
                entries(&pubspec["dependencies"]).chain(entries(&pubspec["dev_dependencies"]));
            (pubspec["name"].as_str().map(Into::into), used.map(|(name, _)| name.clone()).collect())
        },
        ..TOOL
    },
    SimpleTool {
        profile: Profile {
            name: "deno",
            manifests: "deno.json deno.jsonc",
            lockfiles: "deno.lock",
            sources: "js ts jsx tsx mjs mts cjs cts",
            programs: "deno:test",
            ..Profile::PLAIN
        },
        has_module: |top, _| top.names_word("workspace"),
        tasks: |at| {
            let has_task =
                ["deno.json", "deno.jsonc"].iter().any(|it| at.has_script(it, "/tasks/test"));
            let is_test = |name: &str| {
                let (stem, end) = name.rsplit_once('.').unwrap_or_default();
                stem.rsplit(['_', '.']).next() == Some("test")
                    && words::is_among("js ts jsx tsx mjs mts", end)
            };
            let plain = || when(at.holds(".", is_test), "deno test --allow-all");
            vec![("test", when(has_task, "deno task test").or_else(plain))]
        },
        ..TOOL
    },
    SimpleTool {
        profile: Profile {
            name: "zig",
            manifests: "build.zig build.zig.zon",
            sources: "zig c h",
            programs: "zig:test",
            by_products: ".zig-cache zig-cache zig-out",
            ..Profile::PLAIN
        },
        tasks: |at| {
            let test = when(at.says("build.zig", "\"test\""), "zig build test");
            vec![("build", Some("zig build".into())), ("test", test)]
        },
        ..TOOL
    },
    SimpleTool {
        profile: Profile {
            name: "cmake",
            manifests: "CMakeLists.txt",
            sources: "c h cc cpp cxx hh hpp hxx ipp inl cu m mm f90",
            programs: "ctest",
            by_products: "**/cmake-scope",
            goes_by_mtime: true,
            ..Profile::PLAIN
        },
        has_module: |top, nested| top.names(nested) || !nested.is_cmake_project(),
        tasks: |at| {
            // A folder of its own, so that the settings of the user's build stay as they are.
            // Most projects have git ignore `build`, unless that is a script or Bazel's file.
            let is_taken = at.files.is_listed(&inside(at.dir, "build"))
                || at.files.is_listed(&inside(at.dir, "BUILD"));
            let out = if is_taken { "cmake-scope" } else { "build/cmake-scope" };
            let options = cmake_test_options(&at.text);
            let tests_on: String = options.iter().map(|it| format!(" -D{it}=ON")).collect();
            let is_whole = at.is_cmake_project();
            let has_tests =
                ["enable_testing", "ENABLE_TESTING", "CTest"].iter().any(|it| at.names_word(it));
            let ctest =
                format!("ctest --test-dir {out} -C Debug --output-on-failure --no-tests=error");
            vec![
                ("configure", when(is_whole, format!("cmake -S . -B {out}{tests_on}"))),
                ("build", when(is_whole, format!("cmake --build {out} --config Debug"))),
                ("test", when(is_whole && has_tests, ctest)),
            ]
        },
        is_sequence: true,
        ..TOOL
    },
];

/// The options without which a CMake project leaves out its tests, as most libraries do.
fn cmake_test_options(text: &str) -> Vec<&str> {
    // Each is its name, and then the rest of the words of its declaration.
    let calls = text.split(')').filter_map(|call| call.split_once('('));
    let declared = calls.filter(|(before, _)| before.trim_end().to_lowercase().ends_with("option"));
    let words = declared.map(|(_, it)| it.split(|c: char| !c.is_ascii_alphanumeric() && c != '_'));
    let options: Vec<Vec<_>> = words.map(|it| it.filter(|it| !it.is_empty()).collect()).collect();
    let names: HashSet<_> = options.iter().filter_map(|it| it.first()).collect();
    let rank = |words: &[&str]| {
        let name = words.first()?.to_lowercase();
        let is_for_tests = ["test", "tests", "testing"].iter().any(|end| name.ends_with(end))
            && !name.split('_').any(|it| words::is_among("no disable skip without gtest", it));
        // The longer names add slow or special tests.
        is_for_tests.then_some((!name.contains("build"), name.len()))
    };
    let best = options.iter().filter_map(|it| Some((rank(it)?, it))).min();
    // A dependent option names the others that it needs.
    best.into_iter().flat_map(|(_, it)| it).filter(|it| names.contains(it)).copied().collect()
}

fn when(is_so: bool, command: impl Into<String>) -> Option<String> {
    is_so.then(|| command.into())
}

/// A project, for a row to ask about.
struct Folder<'a> {
    files: &'a Files<'a>,
    dir: &'a str,
    manifests: Vec<String>,
    /// Its manifests' text, and their words. Those of its modules are added as they are found.
    text: String,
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

    fn has(&self, file: &str) -> bool {
        self.files.has(&inside(self.dir, file))
    }

    fn says(&self, file: &str, text: &str) -> bool {
        self.files.peek(&inside(self.dir, file)).contains(text)
    }

    fn names_word(&self, word: &str) -> bool {
        self.words.contains(word)
    }

    fn names(&self, nested: &Folder) -> bool {
        layout::file_name(nested.dir).split(['.', ' ']).all(|word| self.names_word(word))
    }

    /// Whether any file under `folder` has such a name.
    fn holds(&self, folder: &str, is_wanted: impl Fn(&str) -> bool) -> bool {
        let folder = if folder == "." { self.dir.into() } else { inside(self.dir, folder) };
        self.files.beneath(&folder).map(layout::file_name).any(is_wanted)
    }

    /// Whether a JSON file has a script there that a plan may choose.
    fn has_script(&self, file: &str, pointer: &str) -> bool {
        let json = self.files.peek_json(&inside(self.dir, file));
        let script = json.pointer(pointer).map(|it| it.get("command").unwrap_or(it));
        let lines =
            script.into_iter().flat_map(|it| it.as_array().map_or(vec![it], Vec::from_iter));
        words::can_be_chosen(&Vec::from_iter(lines.filter_map(|it| it.as_str())).join("\n"))
    }

    /// The project's own launcher for a tool, which pins its version, or else the tool.
    fn wrapper(&self, script: &str, tool: &str) -> String {
        let Some(way) = self.files.nearest(self.dir, script) else { return tool.into() };
        let way = if way.contains('/') { way } else { format!("./{way}") };
        // One that was committed from Windows is not executable.
        let can_run = is_installed(&way, &self.files.root.join(self.dir));
        if can_run { way } else { format!("sh {way}") }
    }

    fn is_cmake_project(&self) -> bool {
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
