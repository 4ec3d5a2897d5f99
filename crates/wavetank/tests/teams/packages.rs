//! Packs the executable under test as a release would, and uses it as a user who is not root.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::process::Command;

use wavetank_testkit::{humble_user, succeed, tool, workspace_root};

use crate::{Place, assert_has};

#[test]
fn the_deb_and_the_tarball_hold_one_tree_that_works_by_itself() {
    let (Some(_), Some(bash)) = (tool("dpkg-deb"), tool("bash")) else { return };
    let place = Place::new();
    let mut xtask = Command::new(env!("CARGO"));
    xtask.current_dir(workspace_root()).args(["xtask", "dist", env!("CARGO_BIN_EXE_wavetank")]).arg(place.path("dist"));
    let packages = succeed(&mut xtask);
    let [tarball, deb] = Vec::from_iter(packages.lines())[..] else { panic!("{packages}") };
    assert_has(&succeed(Command::new("dpkg-deb").args(["--field", deb, "Depends"])), "libc6 (>= 2.");
    succeed(Command::new("dpkg-deb").args(["--extract", deb]).arg(place.path("deb")));
    fs::create_dir(place.path("tar")).unwrap();
    succeed(
        Command::new("tar")
            .args(["--extract", "--strip-components=1", "--file", tarball])
            .current_dir(place.path("tar")),
    );
    succeed(Command::new("diff").arg("--recursive").args([place.path("deb/usr"), place.path("tar")]));

    let page = succeed(Command::new("zcat").arg(place.path("tar/share/man/man1/wavetank-database-import.1.gz")));
    assert_has(&page, r"\-\-commit");
    assert_has(&place.read("tar/share/doc/wavetank/copyright"), "rustls v");
    assert!(place.path("tar/share/wavetank/grafana/dashboards/wavetank-trend.json").exists());
    let complete = r#"source "$0"; COMP_WORDS=(wavetank swe); COMP_CWORD=1; _wavetank wavetank swe wavetank; echo "${COMPREPLY[@]}""#;
    let script = place.path("tar/share/bash-completion/completions/wavetank");
    assert_eq!(succeed(Command::new(bash).args(["-c", complete]).arg(script)), "sweep\n");

    fs::set_permissions(&place.folder, fs::Permissions::from_mode(0o777)).unwrap();
    let mut demo = Command::new(place.path("tar/bin/wavetank"));
    humble_user().into_iter().for_each(|id| _ = demo.uid(id).gid(id));
    demo.env_clear().env("HOME", place.path("")).current_dir(&place.folder);
    assert_has(&succeed(demo.args(["demo", "saxpy", "--gpu", "mi210", "--profile", "--no-roof"])), "saxpy");
}
