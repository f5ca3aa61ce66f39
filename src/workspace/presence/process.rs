//! Whether a process still runs. A pid alone cannot say: pids are reused, and mean nothing on
//! another host or in another pid namespace.

use std::collections::HashMap;

use crate::domain::fleet::presence::Process;

struct ProcessEntry {
    parent: u32,
    started: u64,
    name: String,
}

impl Process {
    pub fn this() -> Option<Process> {
        Process::with_pid(std::process::id())
    }

    pub fn with_pid(pid: u32) -> Option<Process> {
        let (space, boot) = system::space()?;
        Some(Process { pid, started: system::entry(pid).ok()??.started, space, boot })
    }

    /// The nearest ancestor of this process whose program name is `wanted`.
    pub fn ancestor(wanted: impl Fn(&str) -> bool) -> Option<Process> {
        let mut entry = system::entry(std::process::id()).ok()??;
        for _ in 0..8 {
            let pid = entry.parent;
            entry = system::entry(pid).ok()??;
            if wanted(entry.name.trim_end_matches(".exe")) {
                return Process::with_pid(pid);
            }
        }
        None
    }

    /// `None` if it cannot be told from here.
    pub fn is_running(&self) -> Option<bool> {
        let (space, boot) = system::space()?;
        if space != self.space {
            return None;
        }
        let entry = system::entry(self.pid).ok()?;
        Some(boot == self.boot && entry.is_some_and(|entry| entry.started == self.started))
    }

    /// Whether something that it started in the last `millis` still runs, as during a long tool
    /// call. This process and what led to it do not count.
    pub fn runs_command_younger_than(&self, millis: i64) -> bool {
        let all: HashMap<u32, ProcessEntry> =
            system::pids().filter_map(|pid| Some((pid, system::entry(pid).ok()??))).collect();
        let line = |pid| {
            std::iter::successors(Some(pid), |pid| Some(all.get(pid)?.parent)).take(all.len())
        };
        let own: Vec<_> = line(std::process::id()).collect();
        all.iter().filter(|(pid, _)| !own.contains(pid)).any(|(pid, entry)| {
            line(*pid).skip(1).any(|above| above == self.pid)
                && system::age(entry).is_some_and(|age| age <= millis)
        })
    }
}

#[cfg(target_os = "linux")]
mod system {
    use std::sync::OnceLock;
    use std::{fs, io};

    use super::ProcessEntry;

    pub fn space() -> Option<(String, String)> {
        static SPACE: OnceLock<Option<(String, String)>> = OnceLock::new();
        let read = |path| fs::read_to_string(path).ok().map(|text| text.trim().to_owned());
        let find = || {
            // A sandbox can keep the outer /proc, whose numbers are not this namespace's.
            let me = fs::read_link("/proc/self").ok()?;
            (me.to_str()?.parse() == Ok(std::process::id())).then_some(())?;
            let namespace = fs::read_link("/proc/self/ns/pid").ok()?;
            // With no machine id, another boot could as well be another machine.
            let machine = read("/etc/machine-id")
                .filter(|id| !id.is_empty())
                .or(read("/proc/sys/kernel/random/boot_id"))?;
            let host = read("/proc/sys/kernel/hostname")?;
            // Hashed because machine ids are not meant to leave the machine.
            let space =
                blake3::hash(format!("{host} {machine} {}", namespace.display()).as_bytes());
            Some((space.to_hex()[..16].to_owned(), read("/proc/sys/kernel/random/boot_id")?))
        };
        SPACE.get_or_init(find).clone()
    }

    pub fn pids() -> impl Iterator<Item = u32> {
        let names = fs::read_dir("/proc").into_iter().flatten().flatten();
        names.filter_map(|it| it.file_name().to_str()?.parse().ok())
    }

    /// In milliseconds. `/proc` always counts a hundred ticks a second.
    pub fn age(entry: &ProcessEntry) -> Option<i64> {
        let uptime: f64 =
            fs::read_to_string("/proc/uptime").ok()?.split(' ').next()?.parse().ok()?;
        Some((uptime * 1_000.0) as i64 - entry.started as i64 * 10)
    }

    /// `Ok(None)` if there is no such process, or only its zombie.
    pub fn entry(pid: u32) -> io::Result<Option<ProcessEntry>> {
        let stat = match fs::read(format!("/proc/{pid}/stat")) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            stat => String::from_utf8_lossy(&stat?).into_owned(),
        };
        let parse = || {
            let (name, rest) = stat.split_once('(')?.1.rsplit_once(") ")?;
            let fields: Vec<_> = rest.split(' ').collect();
            let (parent, started) = (fields.get(1)?.parse().ok()?, fields.get(19)?.parse().ok()?);
            Some((!matches!(fields[0], "Z" | "X")).then(|| ProcessEntry {
                parent,
                started,
                name: name.into(),
            }))
        };
        parse().ok_or_else(|| io::ErrorKind::InvalidData.into())
    }
}

/// Also compiled into Linux's tests, so that it is run somewhere.
#[cfg(any(test, not(target_os = "linux")))]
mod portable {
    use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System};

    use super::ProcessEntry;
    use crate::base::time::{SECOND, Time};

    /// Start times are wall-clock times here, so they already differ from one boot to the next.
    pub fn space() -> Option<(String, String)> {
        Some((System::host_name().ok()?, String::new()))
    }

    pub fn pids() -> impl Iterator<Item = u32> {
        let list = |mut system: System| {
            let all = ProcessesToUpdate::All;
            system.refresh_processes_specifics(all, true, ProcessRefreshKind::nothing());
            system.processes().keys().map(|pid| pid.as_u32()).collect::<Vec<_>>()
        };
        System::new().into_iter().flat_map(list)
    }

    /// In milliseconds, and never too high: the start is known only to the second.
    pub fn age(entry: &ProcessEntry) -> Option<i64> {
        Some(Time::now().since(Time((entry.started as i64 + 1) * SECOND)))
    }

    pub fn entry(pid: u32) -> std::io::Result<Option<ProcessEntry>> {
        let (pid, mut system) = (Pid::from_u32(pid), System::new().map_err(std::io::Error::other)?);
        let only = ProcessesToUpdate::Some(&[pid]);
        system.refresh_processes_specifics(only, true, ProcessRefreshKind::nothing());
        let running = system.process(pid).filter(|it| it.status() != ProcessStatus::Zombie);
        Ok(running.map(|process| ProcessEntry {
            parent: process.parent().map_or(0, Pid::as_u32),
            started: process.start_time(),
            name: process.name().to_string_lossy().into_owned(),
        }))
    }
}
#[cfg(not(target_os = "linux"))]
use portable as system;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reused_pid_is_dead_and_a_foreign_one_proves_nothing() {
        let me = Process::this().unwrap();
        assert_eq!(me.is_running(), Some(true));
        assert_eq!(Process { started: me.started + 1, ..me.clone() }.is_running(), Some(false));
        assert_eq!(Process { boot: "earlier".into(), ..me.clone() }.is_running(), Some(false));
        assert_eq!(Process { space: "elsewhere".into(), ..me }.is_running(), None);
    }

    #[test]
    fn the_portable_lookup_agrees_with_the_native_one() {
        let pid = std::process::id();
        let (portable, native) = (portable::entry(pid), system::entry(pid));
        let (portable, native) = (portable.unwrap().unwrap(), native.unwrap().unwrap());
        let ages = (portable::age(&portable).unwrap(), system::age(&native).unwrap());
        assert!((ages.0 - ages.1).abs() < 5_000, "{ages:?}");
        assert_eq!((portable.parent, portable.name), (native.parent, native.name));
        assert!(portable::space().is_some());
        assert!(portable::pids().any(|listed| listed == pid));
        assert!(portable::entry(i32::MAX as u32).unwrap().is_none());
    }
}
