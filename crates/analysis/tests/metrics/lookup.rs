//! Listing, finding and selecting metrics.

use std::collections::HashSet;

use wavetank_analysis::{Average, catalogue, find_metric};
use wavetank_recording::Architecture::{self, Gfx90a, Gfx908, Gfx942, Gfx950};

use crate::rig::{blocks, recording};

#[test]
fn every_metric_has_its_own_key_and_a_sentence() {
    for architecture in Architecture::ALL {
        let mut keys = HashSet::new();
        assert!((320..=450).contains(&catalogue(architecture).len()));
        for metric in catalogue(architecture) {
            assert!(keys.insert(&metric.key), "{} is used twice", metric.key);
            assert!(metric.explanation.ends_with('.') && !metric.explanation.contains(". "), "{}", metric.key);
            assert_eq!(find_metric(architecture, &metric.key).as_ref(), Ok(metric));
        }
    }
}

#[test]
fn a_metric_is_found_by_id_key_or_name() {
    for (architecture, query, id, key) in [
        (Gfx942, "17.3.7", "17.3.7", "l2.hit_rate"),
        (Gfx950, "L2.Hit_Rate", "17.3.12", "l2.hit_rate"),
        (Gfx90a, "valu utilization", "2.1.9", "sol.valu.utilization"),
        (Gfx908, "valu.flops", "2.1.0", "sol.valu.flops"),
        (Gfx942, "fabric.read_bytes", "", "fabric.read_bytes"),
        (Gfx942, "18.2.5", "18.2.5", "channel.hit_rate.5"),
        (Gfx942, "channel.writes.3", "18.4.3", "channel.writes.3"),
    ] {
        let found = find_metric(architecture, query).unwrap();
        assert_eq!((&*found.id, &*found.key), (id, key));
    }
}

#[test]
fn an_unknown_or_ambiguous_name_gets_suggestions() {
    assert!(find_metric(Gfx942, "l2.hitrate").unwrap_err().nearest[0].starts_with("l2.hit_rate (17.3.7"));
    let hits = find_metric(Gfx942, "Hits").unwrap_err().to_string();
    assert!(["icache.hits", "scache.hits", "tlb.hits", "l2.hits"].iter().all(|key| hits.contains(key)), "{hits}");
}

#[test]
fn a_filter_takes_whole_parts_of_ids_and_keys() {
    let ids = |items: &[&str]| -> Vec<String> {
        let blocks = blocks(&recording(Gfx90a, &[1.0], &[]), Average::RatioOfSums, items);
        blocks.into_iter().flat_map(|block| block.tables).flat_map(|table| table.rows).map(|row| row.id).collect()
    };
    assert_eq!(ids(&["18.1", "2.1.1", "1"]), ["2.1.1", "18.1.0"]);
    assert_eq!(ids(&["cpf"]), ids(&["5.1"]));
    assert_eq!(ids(&["channel.writes"]), ["18.4.0", "18.4.1"]);
    assert_eq!(ids(&["fabric.write_bandwidth"]), ["2.1.23", "17.1.4"]);
    assert!(ids(&[]).is_empty());
}
