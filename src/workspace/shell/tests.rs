use proptest::prelude::*;

use super::*;

/// Checks each command's effects, written as the paths from the top of a repository.
fn check(cases: &[(&str, &str)]) {
    check_in(Dialect::Posix, cases);
}

fn check_in(dialect: Dialect, cases: &[(&str, &str)]) {
    let top = tempfile::tempdir().unwrap();
    let top = &dunce::canonicalize(top.path()).unwrap();
    for file in [".git/HEAD", "a", "sub/b", "old/sub/b", "old/sub/new"] {
        crate::base::private::replace(&top.join(file), b"").unwrap();
    }
    let name = |target: &Target| {
        let name = target.path.strip_prefix(top).unwrap().to_str().unwrap().replace('\\', "/");
        name + if target.is_folder { "/" } else { "" }
    };
    for (command, expected) in cases {
        let Effects { writes, sweeps, purges, .. } =
            effects(command, dialect, top, Some(&top.join("sub")));
        let sweeps = sweeps.iter().flat_map(|(sweep, within)| {
            let what = match sweep {
                Sweep::Discard { untracked: false, .. } => "changed:",
                Sweep::Discard { tracked: false, .. } => "new:",
                Sweep::Discard { .. } | Sweep::RemoveCheckout => "all:",
                Sweep::Commit { untracked: false } => "commit-changed:",
                Sweep::Commit { .. } => "commit:",
            };
            within.iter().map(move |target| format!("{what}{}", name(target)))
        });
        let purges = purges.into_iter().map(|path| Target { path, is_folder: true });
        let discards = sweeps.chain(purges.map(|target| format!("ignored:{}", name(&target))));
        assert_eq!(
            writes.iter().map(name).chain(discards).collect::<Vec<_>>().join(" "),
            *expected,
            "{command}"
        );
    }
}

#[test]
fn certain_writes_are_found() {
    check(&[
        ("echo x > a", "a"),
        ("timeout 5 rm a", "a"),
        ("echo x>>a 2>err &>both", "a err both"),
        ("cat <<'EOF' > \"my file\"\nrm other\nEOF\nrm a", "my file a"),
        ("make 2>&1 | tee -a a sub/../c", "a c"),
        ("sed -i 's/a/b/' a", "a"),
        ("sed -i.bak -e s/a/b/ a sub/b", "a sub/b"),
        ("sed -Ei \"s/$x/b/\" a", "a"),
        ("mv a sub", "a sub/a"),
        ("mv sub other", "sub/ other"),
        ("cp -t sub a", "sub/a"),
        ("cp -r old/sub .", "sub/b"),
        ("cp -a old/sub/. sub/; cp -R old/. .", "sub/b"),
        ("pushd sub && rm b", "sub/b"),
        ("cp \"$x\" a", "a"),
        ("X=1 sudo /bin/rm -rf -- sub -a", "sub/ -a"),
        ("cd sub && rm b; rm ../a", "sub/b a"),
        ("(cd sub; rm b); cd sub | cat; rm a", "sub/b a"),
        ("if [ -f a ]; then rm \\\n  a; fi", "a"),
        ("bash -c 'cd sub; echo > b'; rm a ~/c", "sub/b a sub/c"),
        ("git rm a && git mv sub/b c; dd if=x of=d; truncate -s 0 e", "a sub/b c d e"),
    ]);
}

#[test]
fn reads_and_uncertain_targets_are_passed_over() {
    let commands = [
        "cat a; grep '>' a; echo \"x > a\" x \\> a # > a",
        "sed -n s/i/j/p a; sed -e i a",
        "wc < a 2>&1 >/dev/null; cat <<< 'rm a'",
        "rm $f \"$(echo a)\" `echo a` a* {a,b} ${x:-a} ~other/a",
        "cd \"$d\" && rm a",
        "pushd sub; popd; rm a",
        "cp old/sub .; cp -r old/sub sub; cp -rn old/sub .",
        "if true; then cd sub; fi; rm a",
        "[[ b > a ]]; (( b > a )); diff <(cat a) a",
        "f() { rm a; }",
        "echo rm a; rm sub; cp -n sub/b a; rm -i a",
        "echo 'unclosed > a",
        "git commit -m \"$(cat <<'EOF'\nDon't (ever) > a\nrm a\nEOF\n)\"",
        "git status; git stash list; git stash pop; git reset --soft HEAD~; git reset a",
        "git clean -n -f; git restore --staged a; git checkout -b a; git rm --cached a; git \
         switch a",
        "git -C \"$d\" stash; GIT_DIR=x git stash; git --git-dir=x stash",
    ];
    check(&commands.map(|command| (command, "")));
}

#[test]
fn discarding_git_commands_are_found() {
    check(&[
        ("git stash", "changed:/"),
        ("cd sub && git stash -u -m wip", "all:/"),
        ("git stash push -m wip -- a", "changed:a"),
        ("git -c x=y reset --hard HEAD~1", "changed:/"),
        ("git checkout .", "changed:/"),
        ("git -C sub checkout HEAD -- .", "changed:sub/"),
        ("git restore a; git switch -f main", "changed:a changed:/"),
        ("cd sub; git clean -fd", "new:sub/"),
        ("git clean -fdx", "new:/ ignored:/"),
        ("git clean -fx; git clean -fdx -e .scope", "new:/"),
        ("git clean -fdX sub; git clean -fdx -e '*.o'", "ignored:sub/ ignored:/"),
        ("git stash --all", "all:/ ignored:/"),
        ("git stash; git stash; git reset --hard", "changed:/"),
    ]);
}

#[test]
fn commands_that_commit_more_than_the_index_are_found() {
    check(&[
        ("git add -A && git commit -m a", "commit:/"),
        ("cd sub; git add .", "commit:sub/"),
        ("git add -u; git commit -nam a", "commit-changed:/"),
        ("git commit -s -m sub a", "commit-changed:a"),
        ("git add -n .; git add -p; git commit --amend -m a", ""),
    ]);
}

#[test]
fn powershells_common_writes_are_found() {
    check_in(
        Dialect::PowerShell,
        &[
            (r"Set-Content sub\b 'x; rm a'", "sub/b"),
            ("set-content -Value a -Encoding utf8 -NoNewline -Path 'it''s'", "it's"),
            ("'x' | Out-File -Append a; echo x >> sub/b 2>&1", "a sub/b"),
            ("(Get-Content a) -replace 'x', ')' | Set-Content a", "a"),
            ("@'\nit's\nrm sub/b\n'@ | Add-Content -LiteralPath \"a\"", "a"),
            ("Remove-Item -Recurse -Force -Confirm:$false a, old -ErrorAction Ignore", "a old/"),
            ("cd sub; del b `\r\n -Fo # rm new", "sub/b"),
            ("Move-Item -Destination sub a", "a sub/a"),
            ("Copy-Item a ~\\b; Rename-Item a c", "sub/b a"),
            ("New-Item a -ItemType File -Force", "a"),
            ("& git stash", "changed:/"),
            ("if (Test-Path b) { echo 1 }; $null = Remove-Item -LP a", "a"),
            ("Set-Content -Path:a x; 'x'>sub/b", "a sub/b"),
            ("cd sub; Copy-Item ..\\old\\sub\\b", "sub/b"),
            ("rm a,\n sub/b", "a sub/b"),
            ("cat b | % { # don't\n $_ } | Export-Csv -NoTypeInformation a", "a"),
        ],
    );
    check(&[("pwsh.exe -NoProfile -Command 'Clear-Content a'", "a")]);
}

#[test]
fn powershell_that_may_write_nothing_is_passed_over() {
    let commands = [
        "Get-Content a; Write-Output 'x > a' > $null",
        "Set-Content $file a; Set-Content \"$dir/a\" x; Remove-Item *",
        "Remove-Item a -WhatIf; Remove-Item sub -Recurse -Include x; rm sub",
        "New-Item a; New-Item sub -ItemType Directory -Force",
        "if ($x) { Remove-Item a }; <# rm a #>",
        "if($x){cd sub}; rm a",
        "& { Set-Location .. }; rm a",
        "cd..; rm a",
        "New-Item a -Force:$false; Remove-Item sub -Recurse:$false",
        "Remove-Item Env:\\a; Set-Content 'a",
        "Remove-Item Env:\\a; Set-Content @options a",
    ];
    check_in(Dialect::PowerShell, &commands.map(|command| (command, "")));
}

#[cfg(windows)]
#[test]
fn git_bash_names_a_drive_as_a_folder() {
    let written = |command| effects(command, Dialect::Posix, Path::new(r"Z:\"), None).writes;
    for command in ["echo >/c/p/a", "cd /c/p; rm a", "tee /cygdrive/C/p/a /dev/null"] {
        assert_eq!(
            Vec::from_iter(written(command).into_iter().map(|it| it.path)),
            [Path::new(r"C:\p\a")]
        );
    }
}

proptest! {
    #![proptest_config(crate::base::testing::seeded(2_000))]

    #[test]
    fn a_quoted_command_never_has_effects(text in r#"(rm|git|stash|cd|a|é|[ ;&|<>()$`{}\\"\n#~\[\]-]){0,30}"#) {
        for dialect in [Dialect::Posix, Dialect::PowerShell] {
            let run = |command: &str| effects(command, dialect, Path::new("/nowhere"), None);
            run(&text);
            prop_assert_eq!(run(&format!("echo '{text}'")), Effects::default());
        }
    }
}
