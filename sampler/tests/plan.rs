//! Batches, ranks and states.
#![allow(missing_docs)]

use sampler::{Batches, Cursor, LastBatch, Plan, Sample, Sampler};

const POLICIES: [LastBatch; 5] =
    [LastBatch::Keep, LastBatch::Discard, LastBatch::Rollover, LastBatch::Pad, LastBatch::Wrap];

fn epoch(plan: &Plan, mut cursor: Cursor) -> (Vec<Vec<Sample>>, Cursor) {
    let (mut batches, counted, skipped_to) = (Vec::new(), plan.steps_left(cursor).unwrap(), plan.next_epoch(cursor));
    while let Some(step) = plan.step(cursor).unwrap() {
        batches.push(step.samples);
        cursor = step.next;
    }
    // What an epoch took of the next one is given back if it is left early.
    assert_eq!((batches.len(), plan.next_epoch(cursor).position.min(0)), (counted, skipped_to.position));
    (batches, plan.next_epoch(cursor))
}

fn text(batches: &[Vec<Sample>]) -> String {
    let row = |sample: &Sample| format!("{}{}", sample.index, if sample.filler { "*" } else { "" });
    batches.iter().map(|batch| batch.iter().map(row).collect::<String>()).collect::<Vec<_>>().join(" ")
}

#[test]
fn each_policy_ends_an_epoch_in_its_own_way() {
    let wanted = [
        ["0123 4567 89", "0123 4567 89"],
        ["0123 4567", "0123 4567"],
        ["0123 4567", "8901 2345 6789"],
        ["0123 4567 890*1*", "0123 4567 890*1*"],
        ["0123 4567 890*1*", "2345 6789"],
    ];
    for (policy, wanted) in POLICIES.into_iter().zip(wanted) {
        let plan = Plan::new(Sampler::sequential(10), 4).unwrap().last_batch(policy);
        assert_eq!([0, 1].map(|number| text(&epoch(&plan, plan.start(number)).0)), wanted, "{policy:?}");
    }
}

#[test]
fn jumping_to_an_epoch_equals_running_up_to_it() {
    for policy in POLICIES {
        for (len, batch_size, ranks) in
            (0..14).flat_map(|len| (1..7).flat_map(move |size| [(len, size, 1), (len, size, 3)]))
        {
            let plan = Plan::new(Sampler::random(len), batch_size).unwrap().last_batch(policy).rank(0, ranks).unwrap();
            let mut cursor = plan.start(0);
            for number in 1..20 {
                cursor = epoch(&plan, cursor).1;
                assert_eq!(cursor, plan.start(number), "{policy:?} {len} {batch_size} {ranks}");
            }
        }
    }
}

#[test]
fn ranks_take_equal_steps_and_each_sample_once_with_the_same_stream() {
    for policy in [LastBatch::Keep, LastBatch::Pad] {
        for (len, ranks) in (0..30).flat_map(|len| (1..9).map(move |ranks| (len, ranks))) {
            let plan = |batch_size| Plan::new(Sampler::random(len), batch_size).unwrap().last_batch(policy).seed(9);
            let shares: Vec<_> =
                (0..ranks).map(|rank| epoch(&plan(3).rank(rank, ranks).unwrap(), Cursor::default()).0).collect();
            assert!(shares.iter().all(|share| share.len() == len.div_ceil(3 * ranks)));
            assert!(
                shares.concat().iter().all(|batch| batch.len() == 3 || policy == LastBatch::Keep && !batch.is_empty())
            );

            let mut real: Vec<_> = shares.concat().concat().into_iter().filter(|sample| !sample.filler).collect();
            let mut alone = epoch(&plan(1), Cursor::default()).0.concat();
            real.sort_by_key(|sample| sample.index);
            alone.sort_by_key(|sample| sample.index);
            assert_eq!(real, alone);
        }
    }
}

#[test]
fn a_rank_without_rows_gets_a_batch_of_filler() {
    let cut = |rank| Plan::new(Sampler::sequential(7), 2).unwrap().rank(rank, 3).unwrap();
    assert_eq!([0, 2].map(|rank| text(&epoch(&cut(rank), Cursor::default()).0)), ["03 6", "25 1*4*"]);
    let ready = |rank| Plan::from_batches(Batches::list([vec![4, 5], vec![6]]).unwrap()).rank(rank, 3).unwrap();
    assert_eq!([0, 1, 2].map(|rank| text(&epoch(&ready(rank), Cursor::default()).0)), ["6*", "45", "6"]);
}

#[test]
fn a_state_brings_its_seed_and_another_one_is_refused_with_both_values() {
    let plan = |sampler| Plan::new(sampler, 4).unwrap();
    let (saved, cursor) = (plan(Sampler::random(10)).seed(5), Cursor { epoch: 2, position: 4 });
    let mut state = saved.state(cursor, "cats");
    let mut resumed = plan(Sampler::random(10));
    resumed.step(cursor).unwrap();
    assert_eq!(resumed.resume(&state, "cats").unwrap(), cursor);
    assert_eq!(resumed.step(cursor).unwrap(), saved.step(cursor).unwrap());

    let refusal = |sampler, state: &_, dataset| plan(sampler).resume(state, dataset).unwrap_err().to_string();
    assert!(refusal(Sampler::random(10), &state, "dogs").contains("data set cats, but this loader has dogs"));
    assert!(refusal(Sampler::random(10), &state, "dogs").contains("call set_epoch"));
    assert!(refusal(Sampler::sequential(10), &state, "cats").contains("shuffled(0..10), but this loader has 0..10"));
    state.cursor = i64::MIN;
    assert!(refusal(Sampler::random(10), &state, "cats").contains("no place in epoch 2"));
    state.version = 2;
    assert!(refusal(Sampler::random(10), &state, "cats").contains("version 2, but this loader has 1"));
}

#[test]
fn bad_arguments_are_refused_by_value() {
    let message = |result: sampler::Result<Plan>| result.unwrap_err().to_string();
    assert!(message(Plan::new(Sampler::random(3), 0)).contains("batch size is 0"));
    assert!(message(Plan::new(Sampler::random(3), 1).unwrap().rank(4, 4)).contains("rank 4 of 4"));
    assert!(Batches::list([vec![1], vec![]]).unwrap_err().to_string().contains("batch 1 is empty"));
}
