# The winner of search/mots20.yaml by sMOTSA on MOTS20-05 alone, from TrackR-CNN's masks. It is in-sample.
tracker: tpm
params: {th_l: 0.0, th_h: 0.0, th_init: 0.0, th_tracklet: 0.0, margin: 0.2, th_link: 0.55, max_gap: 15, th_reid: 0.65, t_min: 5}
