"""What several recognizers share: tail fits, machines, prototypes and calibration."""
