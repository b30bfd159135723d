from bad_days.bad_day_host import site

__all__ = ["site"]
