from analysis.report.garbage import collecting_rarely as collecting_rarely
