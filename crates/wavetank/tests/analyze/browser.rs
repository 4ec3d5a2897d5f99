//! Runs the Playwright tests in `web/tests`, which drive the page in Chromium.

use std::process::Command;

use wavetank_testkit::{reference, skip, tool, workspace_root};

fn playwright() -> Option<Command> {
    let web = workspace_root().join("web");
    let mut npm = Command::new(tool("npm")?);
    npm.env("WAVETANK", env!("CARGO_BIN_EXE_wavetank"));
    npm.env("WAVETANK_CHROMIUM", tool("chromium")?);
    // Without it, the tests of simulated recordings still run.
    npm.envs(reference("").map(|folder| ("WAVETANK_REFERENCE", folder)));
    if !web.join("node_modules/@playwright/test").exists() {
        return skip("web/node_modules lacks Playwright; `cargo xtask setup` installs it");
    }
    npm.current_dir(web).arg("test");
    Some(npm)
}

#[test]
fn every_view_works_in_chromium() {
    let Some(mut playwright) = playwright() else { return };
    let output = playwright.output().unwrap();
    let [out, errors] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success(), "{out}{errors}");
}
