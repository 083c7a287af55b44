//! The orders beyond the plain shuffle, and Gluon's answers for them.
#![allow(missing_docs)]

use std::cmp::Reverse;
use std::collections::HashSet;

use sampler::{Batches, BucketScheme, Buckets, LastBatch, Plan, Sampler};
use serde_json::{Value, from_value, json};

fn order(sampler: &Sampler, epoch: u64) -> Vec<usize> {
    sampler.order(7, epoch).unwrap().iter().collect()
}

fn batches(plan: &Plan, epoch: u64) -> Vec<Vec<usize>> {
    let steps = std::iter::successors(plan.step(plan.start(epoch)).unwrap(), |step| plan.step(step.next).unwrap());
    steps.map(|step| step.samples.iter().map(|sample| sample.index).collect()).collect()
}

fn sorted(mut indices: Vec<usize>) -> Vec<usize> {
    indices.sort_unstable();
    indices
}

/// A number stands for a list of one.
fn lists(values: &Value) -> Vec<Vec<usize>> {
    values
        .as_array()
        .unwrap()
        .iter()
        .map(|value| from_value(if value.is_array() { value.clone() } else { json!([value]) }).unwrap())
        .collect()
}

fn gluon_buckets(args: &Value) -> Buckets {
    let scheme = match args["bucket_scheme"].as_str() {
        Some("LinearWidthBucket") => BucketScheme::Linear,
        Some("ExpWidthBucket") => BucketScheme::Exponential(1.1),
        _ => BucketScheme::Constant,
    };
    let buckets = Buckets::with_several_lengths(lists(&args["lengths"]), args["batch_size"].as_u64().unwrap() as usize);
    let buckets = buckets.ratio(args["ratio"].as_f64().unwrap_or(0.0)).count_tokens(args["use_average_length"] == true);
    match args["num_buckets"].as_u64() {
        Some(count) => buckets.scheme(count as usize, scheme),
        None => buckets.keys(lists(&args["bucket_keys"])),
    }
}

#[test]
fn every_sampler_case_of_gluon() {
    let cases: Vec<Value> = serde_json::from_str(include_str!("../../testdata/samplers.json")).unwrap();
    let cases: Vec<_> = cases.iter().filter(|case| case["kind"].as_str().unwrap().ends_with("Sampler")).collect();
    assert_eq!(cases.len(), 29);
    for case in cases {
        let (args, kind) = (&case["args"], case["kind"].as_str().unwrap());
        let number = |name: &str| args[name].as_u64().unwrap_or(0) as usize;
        let keys = || {
            args["sort_keys"]
                .as_array()
                .unwrap()
                .iter()
                .map(|key| key.as_i64().unwrap() * if args["reverse"] == true { -1 } else { 1 })
        };
        let (len, parts) = (number("length"), number("num_parts"));
        if kind == "SplitSampler" {
            assert_eq!(
                case["shards"],
                (0..parts).map(|part| order(&Sampler::split(len, part, parts).unwrap(), 0)).collect::<Value>()
            );
            continue;
        }
        for (wanted, epoch) in case["epochs"].as_array().unwrap().iter().zip(0..) {
            let flat = |sampler: Sampler| (sampler.len(), json!(order(&sampler, epoch)));
            let cut = |plan: Plan| (plan.steps_left(plan.start(epoch)).unwrap(), json!(batches(&plan, epoch)));
            let (count, items) = match kind {
                "SequentialSampler" => flat(Sampler::range(number("start")..number("start") + len)),
                "IntervalSampler" => {
                    flat(Sampler::interval(len, number("interval"), args["rollover"] == true).unwrap())
                }
                "FilterSampler" => flat(Sampler::filter(len, |index| index % number("keep_multiples_of") == 0)),
                "SortedSampler" => flat(Sampler::sorted(&keys().collect::<Vec<_>>())),
                "SortedBucketSampler" => {
                    let (size, keys) = (number("batch_size"), keys().collect::<Vec<_>>());
                    cut(Plan::from_batches(Batches::sorted_groups(&keys, size, size * number("mult"), false).unwrap()))
                }
                "BatchSampler" => {
                    let policies =
                        [("keep", LastBatch::Keep), ("discard", LastBatch::Discard), ("rollover", LastBatch::Rollover)];
                    let policy = policies.iter().find(|(name, _)| args["last_batch"] == *name).unwrap().1;
                    cut(Plan::new(Sampler::sequential(len), number("batch_size")).unwrap().last_batch(policy))
                }
                _ => {
                    let (buckets, ranks) = (gluon_buckets(args), number("num_shards"));
                    let (keys, sizes): (Vec<_>, Vec<_>) =
                        buckets.buckets().unwrap().into_iter().map(|one| (one.key, one.batch_size)).unzip();
                    assert_eq!((keys, json!(sizes)), (lists(&case["bucket_keys"]), case["batch_sizes"].clone()));
                    let of_rank =
                        |rank| cut(Plan::from_batches(buckets.batches().unwrap()).rank(rank, ranks.max(1)).unwrap());
                    let (count, first) = of_rank(0);
                    let together = |step| (0..ranks).map(|rank| of_rank(rank).1[step].clone()).collect::<Value>();
                    (count, if ranks == 0 { first } else { (0..count).map(together).collect() })
                }
            };
            // Gluon gives the whole length for an interval sampler without rollover, which is wrong.
            let len = if args["rollover"] == false {
                json!(wanted["items"].as_array().unwrap().len())
            } else {
                wanted["len"].clone()
            };
            assert_eq!((json!(count), &items), (len, &wanted["items"]), "{case}");
        }
    }
}

/// Users' saved states and repeatable runs depend on these values. They must never change.
#[test]
fn random_orders_are_pinned() {
    let (weights, lengths) = ([1.0, 2.0, 0.0, 4.0, 3.0], [5, 1, 4, 2, 3, 9]);
    let samplers = [
        Sampler::weighted(&weights, 6),
        Sampler::weighted_without_replacement(&weights, 4),
        Sampler::block_shuffle(9, 2, 2),
        Sampler::split_even(5, 2, 3),
        Sampler::random(3).repeated(2),
    ];
    let ready = [
        Buckets::new(lengths, 2).scheme(2, BucketScheme::Constant).shuffle(true).batches(),
        Batches::sorted_groups(&lengths, 2, 4, true),
    ];
    let samplers = samplers.map(Result::unwrap).map(|sampler| format!("{sampler} {:?}", order(&sampler, 1)));
    let ready =
        ready.map(|one| Plan::from_batches(one.unwrap()).seed(7)).map(|plan| format!("{plan} {:?}", batches(&plan, 1)));
    assert_eq!(
        [&samplers[..], &ready].concat(),
        [
            "weighted(5, 6, 2394ee4e9113eff5) [3, 3, 3, 1, 4, 3]",
            "weighted_without_replacement(5, 4, 2394ee4e9113eff5) [3, 4, 1, 0]",
            "block_shuffle(9, 2, 2) [4, 5, 3, 6, 1, 8, 7, 2, 0]",
            "split_even(5, 2, 3) [4, 3]",
            "repeated(shuffled(0..3), 2) [1, 2, 0, 2, 0, 1]",
            "buckets(6, true, f7abe829d76479d9) [[2], [1, 4], [5], [3, 0]]",
            "sorted_groups(6, 2, 4, true, bfb10055d3036e31) [[4, 5], [1, 3], [2, 0]]"
        ]
    );
}

#[test]
fn weighted_draws_follow_the_weights() {
    let weights = [0.0, 1e300, 3e300, 0.0, 6e300, 0.0];
    let without = Sampler::weighted_without_replacement(&weights, 3).unwrap();
    let firsts = (0..20_000)
        .map(|epoch| order(&without, epoch))
        .inspect(|drawn| assert_eq!(sorted(drawn.clone()), [1, 2, 4]))
        .map(|drawn| drawn[0]);
    for drawn in [order(&Sampler::weighted(&weights, 20_000).unwrap(), 0), firsts.collect()] {
        for (index, weight) in weights.iter().enumerate() {
            let share = drawn.iter().filter(|&&found| found == index).count() as f64 / 20_000.0;
            assert!((share - weight / 1e301).abs() <= 0.012 * weight.min(1.0), "{index}: {share}");
        }
    }
}

#[test]
fn a_block_shuffle_is_a_permutation_that_stays_within_few_blocks_at_a_time() {
    for (len, block_len, mixed) in [(0, 3, 2), (1, 3, 2), (10, 20, 1), (101, 7, 3), (1000, 1, usize::MAX)] {
        assert_eq!(sorted(order(&Sampler::block_shuffle(len, block_len, mixed).unwrap(), 2)), Vec::from_iter(0..len));
    }
    let sampler = Sampler::block_shuffle(100_050, 100, 8).unwrap();
    let window_of = |epoch| sorted(order(&sampler, epoch)[..800].to_vec());
    for window in order(&sampler, 0).chunks_exact(800) {
        let runs = 1 + sorted(window.to_vec()).windows(2).filter(|pair| pair[1] != pair[0] + 1).count();
        assert!((5..=9).contains(&runs) && window.windows(2).filter(|pair| pair[1] == pair[0] + 1).count() < 12);
    }
    assert_ne!(window_of(0), window_of(1));
}

#[test]
fn each_rank_of_a_block_shuffle_gets_blocks_of_its_own() {
    for (len, ranks) in [(0, 2), (2, 3), (101, 2), (10_007, 3)] {
        let all = order(&Sampler::block_shuffle_for_ranks(len, 100, 4, ranks).unwrap(), 1);
        assert_eq!(sorted(all.clone()), Vec::from_iter(0..len));
        for rank in 0..ranks {
            let own = sorted(all.iter().copied().skip(rank).step_by(ranks).collect());
            assert!(own.windows(2).filter(|pair| pair[1] != pair[0] + 1).count() <= own.len() / 100 + 2);
        }
    }
}

#[test]
fn shuffled_batches_hold_each_sample_once_and_change_with_the_epoch() {
    let lengths: Vec<usize> = (0..500).map(|n| 1 + n * 37 % 100).collect();
    let descending: Vec<_> = lengths.iter().map(Reverse).collect();
    for ready in
        [Buckets::new(lengths.clone(), 8).shuffle(true).batches(), Batches::sorted_groups(&descending, 8, 250, true)]
    {
        let plan = Plan::from_batches(ready.unwrap());
        let (first, second) = (batches(&plan, 0), batches(&plan, 1));
        assert_eq!(sorted(first.concat()), Vec::from_iter(0..500));
        assert!(first.iter().all(|batch| batch.iter().all(|&index| lengths[index].abs_diff(lengths[batch[0]]) < 10)));
        assert!(first.iter().collect::<HashSet<_>>().intersection(&second.iter().collect()).count() < 5);
    }
}

#[test]
fn bad_arguments_are_refused_by_value() {
    for (error, wanted) in [
        (Sampler::weighted(&[1.0, -2.0], 1).err(), "weight 1 is -2"),
        (Sampler::weighted(&[f64::NAN], 1).err(), "weight 0 is NaN"),
        (Sampler::weighted(&[0.0, 0.0], 1).err(), "all 2 weights are 0"),
        (Sampler::weighted_without_replacement(&[1.0, 0.0], 2).err(), "2 draws without replacement"),
        (Sampler::interval(3, 4, true).err(), "the interval is 4"),
        (Sampler::split(3, 2, 2).err(), "part 2 of 2"),
        (Sampler::block_shuffle(3, 0, 1).err(), "block length is 0"),
        (Sampler::custom(2, |_| Ok(0..)).order(0, 0).err(), "it gave more indices"),
        (Buckets::new([3], 0).batches().err(), "batch size is 0"),
        (Buckets::new([3, 9], 2).keys(vec![vec![5]]).batches().err(), "sample 1 has the length [9]"),
    ] {
        assert!(error.as_ref().unwrap().to_string().contains(wanted), "{error:?}");
    }
}

#[test]
fn a_shuffle_of_given_blocks_has_each_index_once_and_few_blocks_in_each_mix() {
    let starts = vec![0, 10, 10, 25, 31, 50, 64, 80, 95];
    let sampler = Sampler::shuffle_of_blocks(100, starts.clone(), 20, 1).unwrap();
    let orders: Vec<Vec<_>> = (0..2).map(|epoch| sampler.order(1, epoch).unwrap().iter().collect()).collect();
    assert_ne!(orders[0], orders[1]);
    for mut order in orders {
        for mix in order.chunks(20) {
            let block_of = |index| starts.partition_point(|start| start <= index);
            assert!(mix.iter().map(block_of).collect::<std::collections::HashSet<_>>().len() <= 4);
        }
        order.sort_unstable();
        assert!(order.into_iter().eq(0..100));
    }
    assert!(Sampler::shuffle_of_blocks(100, vec![5], 20, 1).is_err());
}
