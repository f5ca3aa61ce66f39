//! The build tools for which a project is one member, with commands that follow from its files.

use std::collections::HashSet;

use serde_json::Value;

use super::simple::{Folder, SimpleTool, TOOL};
use crate::tasks::catalog::files::{entries, inside};
use crate::tasks::catalog::scripts::words;
use crate::tasks::catalog::{Profile, layout};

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
