//! Jobs whose connection to the database is cut.

use std::fs;
use std::sync::atomic::Ordering;

use super::client;
use super::cluster::{Cluster, cutting_proxy, url_at};
use crate::checks::{declare, gate, wait_until};

#[test]
#[ignore = "needs PostgreSQL"]
fn a_job_runs_once_and_has_one_receipt_whichever_commit_is_cut() {
    // The start's commit is tried again once. Four cuts are more than the store itself bears.
    for (after_commit, at_start, at_end) in [(false, 1, 4), (true, 1, 1)] {
        let cluster = Cluster::start();
        let (port, cuts) = cutting_proxy(&cluster, after_commit);
        let project = client(&url_at(port));
        let task = "echo ran >> ../runs; until test -e ../go; do sleep 0.02; done";
        declare(&project, &[("check", task)]);
        cuts.store(at_start, Ordering::SeqCst);
        let mut running = project.command(&["task", "run"]).spawn().unwrap();
        wait_until(|| project.home.join("runs").exists());
        assert_eq!(cuts.swap(at_end, Ordering::SeqCst), 0);
        project.write("../go", "");
        assert!(running.wait().unwrap().success());

        assert_eq!(cuts.load(Ordering::SeqCst), 0);
        assert_eq!(fs::read_to_string(project.home.join("runs")).unwrap(), "ran\n");
        assert_eq!(project.events(&[]).len(), 2);
        assert_eq!(gate(&project)["verdict"], "passed");
    }
}
