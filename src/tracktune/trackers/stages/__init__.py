"""The stages that trackers share: selecting, building tracklets, closing gaps, refining and keeping."""
