//! Streams what the timing model measures to `wavetank profile`, which filters, adds up and writes.
//!
//! Each dispatch is sent before the program can see it end, so a crash loses none that finished. A full socket holds
//! the GPU up, so nothing piles up here.

use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};
use wavetank_gpu::{Observation, Observer, UNNAMED};

use crate::kfd::Kfd;
use crate::loaded_code::LoadedCode;
use crate::{lock, supervision};

/// One line of JSON.
#[derive(Debug, Serialize, Deserialize)]
pub enum ProfileMessage {
    /// The answer is one byte: 1 to time the dispatch, 0 not to.
    Starting {
        gpu: u64,
        number: u64,
        kernel: String,
    },
    Observed(Observation),
}

struct Link {
    stream: Mutex<UnixStream>,
    code: Arc<LoadedCode>,
}

/// `address` names an abstract socket. A process that has outlived `wavetank profile` goes on unprofiled.
pub(crate) fn attach(address: &str, kfd: &Kfd) {
    if let Ok(stream) = supervision::connect(address) {
        let link = Arc::new(Link { stream: Mutex::new(stream), code: kfd.code.clone() });
        kfd.devices().iter().zip(0..).for_each(|(device, gpu)| device.observe(gpu, link.clone()));
    }
}

impl Link {
    fn send(&self, message: &ProfileMessage, answer: &mut [u8]) -> std::io::Result<()> {
        let line = serde_json::to_string(message)? + "\n";
        let mut stream = lock(&self.stream);
        stream.write_all(line.as_bytes())?;
        stream.read_exact(answer)
    }
}

impl Observer for Link {
    fn wants(&self, gpu: u64, number: u64, kernel: &str) -> bool {
        // ROCr loads code with copy kernels of its own. They are not the program's, and AMD's profiler does not see them.
        if self.code.is_listed() && kernel.starts_with(UNNAMED) {
            return false;
        }
        let mut answer = [0];
        self.send(&ProfileMessage::Starting { gpu, number, kernel: kernel.into() }, &mut answer).is_ok()
            && answer == [1]
    }

    fn note(&self, observation: Observation) {
        _ = self.send(&ProfileMessage::Observed(observation), &mut []);
    }
}
