//! The release: a tarball and a Debian package of the same tree.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, bail};
use wavetank_testkit::workspace_root;

use crate::process::{cargo, output, run};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const COMPLETIONS: [(&str, &str); 3] = [
    ("bash", "bash-completion/completions/wavetank"),
    ("zsh", "zsh/vendor-completions/_wavetank"),
    ("fish", "fish/vendor_completions.d/wavetank.fish"),
];
const DOCUMENTS: [&str; 6] = ["README.md", "ARCHITECTURE.md", "LICENSE-MIT", "LICENSE-APACHE", "docs", "examples"];
const DESCRIPTION: &str = "AMD Instinct GPU in software, with a profiler
 wavetank runs an unmodified ROCm program on a CPU, finds its bugs, and
 predicts how fast it would be on the GPU, and why.";

pub fn main(arguments: &[OsString]) -> Result<()> {
    let target = env::current_exe()?.ancestors().nth(2).context("xtask is in no target folder")?.to_owned();
    let (executable, folder) = match arguments {
        [] => {
            run(cargo().args(["build", "--release", "--locked", "--package", "wavetank"]))?;
            (target.join("release/wavetank"), target.join("dist"))
        }
        [executable, folder] => (executable.into(), folder.into()),
        _ => bail!("give no arguments, or an executable that is built already and a folder for the packages"),
    };
    fs::create_dir_all(&folder).with_context(|| format!("cannot write {}", folder.display()))?;
    let staging = tempfile::tempdir_in(&folder)?;
    let (root, prefix) = (staging.path().join("root"), staging.path().join("root/usr"));
    lay_out(&executable, &prefix)?;
    for package in [tarball(&prefix, staging.path())?, deb(&root, staging.path())?] {
        let place = folder.join(package.file_name().unwrap_or_default());
        fs::rename(package, &place)?;
        println!("{}", place.display());
    }
    Ok(())
}

fn write(path: &Path, text: &str) -> Result<()> {
    fs::create_dir_all(path.with_file_name(""))?;
    Ok(fs::write(path, text)?)
}

fn lay_out(executable: &Path, prefix: &Path) -> Result<()> {
    let (wavetank, share) = (prefix.join("bin/wavetank"), prefix.join("share"));
    let (pages, documents, data) = (share.join("man/man1"), share.join("doc/wavetank"), share.join("wavetank"));
    [&prefix.join("bin"), &pages, &documents, &data].into_iter().try_for_each(fs::create_dir_all)?;
    run(Command::new("strip").arg("--strip-debug").arg("-o").arg(&wavetank).arg(executable))?;
    for (shell, place) in COMPLETIONS {
        write(&share.join(place), &output(Command::new(&wavetank).args(["completions", shell]))?)?;
    }
    run(Command::new(&wavetank).arg("man-pages").arg(&pages))?;
    run(Command::new("gzip").args(["--best", "--no-name", "--recursive"]).arg(&pages))?;
    let copy = |names: &[&str], into: &Path| {
        run(Command::new("cp").arg("-r").args(names.iter().map(|name| workspace_root().join(name))).arg(into))
    };
    copy(&DOCUMENTS, &documents)?;
    copy(&["grafana"], &data)?;
    let by_products = "( -name __pycache__ -o -type f -executable ) -prune -exec rm -r {} +";
    run(Command::new("find").arg(&documents).args(by_products.split(' ')))?;
    write(&documents.join("copyright"), &copyright()?)?;
    // Whatever the builder's umask is.
    run(Command::new("chmod").args(["-R", "u=rwX,go=rX"]).arg(prefix.with_file_name("")))
}

/// The executable holds other people's crates, whose licences ask for their notices to go with it.
fn copyright() -> Result<String> {
    let listed = output(cargo().args([
        "tree",
        "--locked",
        "--package",
        "wavetank",
        "--edges=normal,no-proc-macro",
        "--prefix=none",
    ]))?;
    let host = output(Command::new("rustc").args(["--print", "host-tuple"]))?;
    let metadata =
        output(cargo().args(["metadata", "--locked", "--format-version=1", "--filter-platform", host.trim()]))?;
    let (metadata, mut users): (serde_json::Value, _) =
        (serde_json::from_str(&metadata)?, BTreeMap::<_, Vec<_>>::new());
    for package in metadata["packages"].as_array().into_iter().flatten().filter(|package| !package["source"].is_null())
    {
        let field = |key: &str| package[key].as_str().unwrap_or_default();
        let name = format!("{} v{}", field("name"), field("version"));
        if listed.lines().any(|line| line.trim_end_matches(" (*)") == name) {
            let mut texts = notices(&Path::new(field("manifest_path")).with_file_name(""))?;
            texts.extend(texts.is_empty().then(|| format!("Licence: {}\n", field("license"))));
            texts.into_iter().for_each(|text| users.entry(text).or_default().push(name.clone()));
        }
    }
    let script = fs::read_to_string(workspace_root().join("web/dist/report.js"))?;
    let (_, in_page) =
        script.split_once("/*! This file includes these libraries.").context("web/dist/report.js has no notices")?;
    users.insert(in_page.trim().trim_end_matches("*/").into(), vec!["The interactive report".into()]);
    let sections = users.iter().map(|(text, names)| format!("\n==== {} ====\n\n{text}\n", names.join(", ")));
    let ours = "wavetank is under LICENSE-MIT or LICENSE-APACHE, at your option. It includes SQLite, which is in the public \
                domain, and these libraries.\n";
    Ok(ours.to_owned() + &String::from_iter(sections))
}

fn notices(folder: &Path) -> Result<Vec<String>> {
    let mut texts = Vec::new();
    for entry in fs::read_dir(folder)? {
        let (entry, starts) = (entry?, ["LICENSE", "LICENCE", "COPYRIGHT", "NOTICE"]);
        let name = entry.file_name().to_string_lossy().to_uppercase();
        if entry.path().is_file() && starts.iter().any(|start| name.starts_with(start)) {
            texts.push(String::from_utf8_lossy(&fs::read(entry.path())?).into());
        }
    }
    Ok(texts)
}

fn tarball(prefix: &Path, folder: &Path) -> Result<PathBuf> {
    let name = format!("wavetank-{VERSION}-{}-linux", env::consts::ARCH);
    let path = folder.join(format!("{name}.tar.gz"));
    let mut tar = Command::new("tar");
    tar.args(["--create", "--gzip", "--sort=name", "--owner=0", "--group=0", "--numeric-owner", "--file"]).arg(&path);
    run(tar.arg(format!("--transform=s,^usr,{name},")).arg("--directory").arg(prefix.with_file_name("")).arg("usr"))?;
    Ok(path)
}

fn deb(root: &Path, folder: &Path) -> Result<PathBuf> {
    let architecture =
        output(Command::new("dpkg").arg("--print-architecture")).context("a .deb takes Debian's dpkg")?;
    let symbols = output(Command::new("objdump").arg("--private-headers").arg(root.join("usr/bin/wavetank")))?;
    let glibc = symbols.split_whitespace().filter_map(|word| word.strip_prefix("GLIBC_2.")?.parse::<u32>().ok()).max();
    let size = output(Command::new("du").args(["--summarize", "--apparent-size", "-k"]).arg(root))?;
    let fields = [
        ("Package", "wavetank"),
        ("Version", VERSION),
        ("Architecture", architecture.trim()),
        ("Maintainer", "The wavetank project"),
        ("Installed-Size", size.split_whitespace().next().unwrap_or_default()),
        ("Depends", &format!("libc6 (>= 2.{}), libgcc-s1", glibc.context("the executable does not use glibc")?)),
        ("Suggests", "slurm-client, xdg-utils"),
        ("Section", "devel"),
        ("Priority", "optional"),
        ("Description", DESCRIPTION),
    ];
    write(&root.join("DEBIAN/control"), &fields.map(|(name, value)| format!("{name}: {value}\n")).concat())?;
    run(Command::new("chmod").args(["-R", "u=rwX,go=rX,g-s"]).arg(root.join("DEBIAN")))?;
    let path = folder.join(format!("wavetank_{VERSION}_{}.deb", architecture.trim()));
    output(Command::new("dpkg-deb").args(["--root-owner-group", "-Zgzip", "--build"]).arg(root).arg(&path))?;
    Ok(path)
}
